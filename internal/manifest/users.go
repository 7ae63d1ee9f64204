package manifest

import (
	"cmp"

	"github.com/topicbridge/topicbridge/amqpside"
)

// user declares nothing: a topology knows a user only by its permissions.
func (*reader) user(res resource) []item {
	res.spec.ignore(res.spec.names()...)
	res.spec.closed("importCredentialsSecret").text("name")
	return nil
}

func (r *reader) permission(res resource) []item {
	rights := res.spec.closed("permissions")
	fields := amqpside.Table{"configure": rights.text("configure"), "write": rights.text("write"), "read": rights.text("read")}
	return r.grant(res, "permissions", "", fields)
}

func (r *reader) topicPermission(res resource) []item {
	rights := res.spec.closed("permissions")
	exchange := rights.text("exchange")
	fields := amqpside.Table{"exchange": exchange, "write": rights.text("write"), "read": rights.text("read")}
	return r.grant(res, "topic_permissions", " on "+exchange, fields)
}

// grant gives rights to the resource's user, if the input tells who that is.
func (r *reader) grant(res resource, section, scope string, fields amqpside.Table) []item {
	vhost, user, reference := res.spec.required("vhost"), res.spec.text("user"), res.spec.closed("userReference").text("name")
	if (user == "") == (reference == "") {
		res.spec.fail("user", "or spec.userReference must be given, and not both")
		return nil
	}
	if user == "" {
		user = r.username(res.object, reference)
	}
	if user == "" {
		r.doubt(res.object, vhost, "is left out: the login of User %q is in a Secret or in its status, and the input gives neither", reference)
		return nil
	}
	fields["user"] = user
	return []item{{itemKey{section, vhost, user + scope}, fields}}
}

// username finds the login of a User, which is not its name. Unless it imports one, the operator makes one up.
func (r *reader) username(from *object, name string) string {
	user := r.objects.find(from, "User", name)
	if user == nil {
		return ""
	}
	top := user.fields()
	secret := cmp.Or(top.open("spec").open("importCredentialsSecret").peek("name"), name+"-user-credentials")
	return cmp.Or(top.open("status").peek("username"), r.objects.secretValue(user, secret, "username"))
}
