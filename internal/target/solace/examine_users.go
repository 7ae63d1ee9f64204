package solace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// defaultUsername stands in for any that the broker does not know.
const defaultUsername = "default"

// clientUser is a client username of the bridge, with its profiles.
type clientUser struct {
	name, profileName, aclName string
	profile                    semp.Object
	publish, subscribe         acl
}

// checkProfiles returns no users unless it could read them all.
func (x *examiner) checkProfiles(ctx context.Context) ([]clientUser, checkup.Check) {
	c := checkup.Check{
		ID: "target.client-profile", Claim: "The bridge's client profile allows it to send and receive guaranteed messages", Needed: true,
		Consequence: "The broker closes the bridge's connections.",
	}
	switch {
	case x.found.Closed.Blocks():
		return nil, c.Skipped(x.found.Closed)
	case len(x.config.AMQP.Nodes) == 0:
		return nil, c.Skipped(checkup.Obstacle{Why: "the bridge cannot log in to the target", Fix: "Mend target.login, and run doctor again."})
	case x.settings["authorizationType"] == "ldap":
		return nil, c.Skipped(checkup.Obstacle{Why: "LDAP groups choose the profiles in this Message VPN", Fix: "Look at the profiles of the bridge's group yourself."})
	}
	var logins []string
	for _, node := range x.config.AMQP.Nodes {
		logins = append(logins, config.UsernameOf(node))
	}
	var users []clientUser
	var problems, seen []string
	for _, login := range slices.Compact(slices.Sorted(slices.Values(logins))) {
		user, err := x.readUser(ctx, login)
		if err != nil {
			return nil, c.Skipped(checkup.Obstacle{Why: err.Error(), Fix: runAgain})
		}
		users = append(users, user)
		profile := fmt.Sprintf("client profile %q of client username %q", user.profileName, user.name)
		seen = append(seen, profile)
		for _, setting := range []string{"allowGuaranteedMsgSendEnabled", "allowGuaranteedMsgReceiveEnabled"} {
			if user.profile[setting] != true {
				problems = append(problems, fmt.Sprintf("%s has %s off", profile, setting))
			}
		}
	}
	if len(problems) > 0 {
		return users, c.Failed(strings.Join(problems, "; "), "Have an administrator switch that on, or give the client username a profile that has both.")
	}
	return users, c.Passed(strings.Join(seen, "; "))
}

func (x *examiner) readUser(ctx context.Context, login string) (clientUser, error) {
	objects, client := inVPN(semp.Config, x.vpn), x.admin.client
	user := clientUser{name: login}
	settings, err := client.Get(ctx, objects.Join(target.ClientUsername.Collection, login))
	if semp.Is(err, semp.CodeNotFound) {
		user.name = defaultUsername
		settings, err = client.Get(ctx, objects.Join(target.ClientUsername.Collection, defaultUsername))
	}
	if err != nil {
		return user, err
	}
	user.profileName, _ = settings["clientProfileName"].(string)
	user.aclName, _ = settings["aclProfileName"].(string)
	if user.profile, err = client.Get(ctx, objects.Join(target.ClientProfile.Collection, user.profileName)); err != nil {
		return user, err
	}

	at := objects.Join(target.ACLProfile.Collection, user.aclName)
	profile, err := client.Get(ctx, at)
	if err != nil {
		return user, err
	}
	if user.publish, err = x.readACL(ctx, at, target.PublishException, profile["publishTopicDefaultAction"] == "allow", login); err != nil {
		return user, err
	}
	user.subscribe, err = x.readACL(ctx, at, target.SubscribeException, profile["subscribeTopicDefaultAction"] == "allow", login)
	return user, err
}

func (x *examiner) readACL(ctx context.Context, profile semp.Path, kind *target.Kind, allows bool, login string) (acl, error) {
	objects, err := x.admin.client.List(ctx, profile.Join(kind.Collection))
	var exceptions []string
	for _, object := range objects {
		id := idOf(kind, object)
		exceptions = append(exceptions, inSMF(id[0], strings.ReplaceAll(id[1], "$client-username", login))...)
	}
	return newACL(allows, exceptions), err
}

// checkACLs reads the rules and publishes nothing, since the plan's topics have real subscribers.
func (x *examiner) checkACLs(users []clientUser, profile checkup.Check) []checkup.Check {
	now := checkup.Check{
		ID: "target.acl", Claim: "The bridge's ACL profile allows the plan's topics, and sending to each twin by name", Needed: true,
		Consequence: "The target refuses those messages, and each holds up the tap. One for a topic is then tried by name, and what that does not deliver is parked.",
	}
	later := checkup.Check{
		ID: "target.acl-growth", Claim: "It also allows all other topics of the plan's exchanges, and #P2P/QUE/>",
		Consequence: "The messages of a queue or a binding that is added later may be refused.",
	}
	switch {
	case len(users) == 0:
		return []checkup.Check{now.Skipped(checkup.After(profile, "")), later.Skipped(checkup.After(profile, ""))}
	case len(x.plans) == 0:
		noPlan := checkup.Obstacle{Why: "there is no plan without the topology", Fix: "Run doctor again once rabbitmq.topology passes."}
		return []checkup.Check{now.Skipped(noPlan), later.Skipped(noPlan)}
	}
	used := topicsOf(x.plans)
	now.Replies = slices.DeleteFunc(slices.Clone(profile.Replies), func(r checkup.Reply) bool { return !strings.Contains(r.Request, target.ACLProfile.Collection) })
	return []checkup.Check{judgeACL(now, users, used.published, used.bound), judgeACL(later, users, used.later, nil)}
}

func judgeACL(c checkup.Check, users []clientUser, published, bound []string) checkup.Check {
	var problems, fixes []string
	judge := func(user clientUser, verb string, rules acl, patterns []string) {
		var denied []string
		for _, pattern := range patterns {
			if rules.denied(pattern) != "" {
				denied = append(denied, pattern)
			}
		}
		if len(denied) == 0 {
			return
		}
		problems = append(problems, fmt.Sprintf("ACL profile %q does not let %q %s to all of %s", user.aclName, user.name, verb, checkup.Some(denied)))
		if rules.allows {
			fixes = append(fixes, fmt.Sprintf("Remove the %s exceptions of ACL profile %q that match those, such as the one for %s.", verb, user.aclName, rules.denied(denied[0])))
		} else {
			fixes = append(fixes, fmt.Sprintf("Add %s exceptions to ACL profile %q for %s.", verb, user.aclName, checkup.Some(denied)))
		}
	}
	for _, user := range users {
		judge(user, "publish", user.publish, published)
		judge(user, "subscribe", user.subscribe, bound)
	}
	if len(problems) > 0 {
		return c.Failed(strings.Join(problems, "; "), strings.Join(fixes, " "))
	}
	return c.Passed(fmt.Sprintf("by the rules of ACL profile %q", users[0].aclName))
}
