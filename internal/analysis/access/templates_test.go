package access_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// mapOnOrders maps a user with one topic permission, for writing and reading, on an exchange with templates.
func mapOnOrders(t *testing.T, key, topic, permission string) (access.User, *mapper.ExchangePlan, []string) {
	topology := topotest.Parse(t, "topic orders; orders # -> q")
	topology.Vhosts[0].Permissions = []amqpside.Permission{{
		User: "app", Configure: "gen", Write: "gen|^orders$", Read: "gen|^orders$|^q$",
		Topics: []amqpside.TopicPermission{{Exchange: "orders", Write: permission, Read: permission}},
	}}
	plan := topotest.Plan(t, topology, mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{"orders": {KeyTemplate: key, TopicTemplate: topic}}})
	users, found := access.Map(access.Tenant{Plan: plan})
	var codes []string
	for _, f := range found {
		codes = append(codes, f.Code)
	}
	return users[0], plan.Exchange("orders"), codes
}

func TestRightsFollowTheTemplate(t *testing.T) {
	const key = "{noun}.{verb}.{region}"
	for _, c := range []struct{ key, topic, permission, want string }{
		{key, "acme/{region}/{noun}/v1/{verb}", `.*`, "[acme/*/*/v1/*] []"},
		{key, "acme/{region}/{noun}/v1/{verb}", `^order\.new\.eu$`, "[acme/eu/order/v1/new] []"},
		{key, "acme/{region}/{noun}/{header.v}/{verb}", `^order\.ne`, "[acme/*/order/*/ne*] []"},
		{key, "acme/{noun}/{verb}", `^order\.new\.`, "[acme/order/new] []"},
		{key, "acme/{noun}/{verb}", `^order\.new\.eu$`, "[] [access-narrowed]"},
		{key, "acme/{noun}/{verb}", `^order\.new$`, "[] [access-narrowed]"},
		{key, "{region}/orders/{noun}/{verb}", `^order\.`, "[*/orders/order/*] [access-widened]"},
		{key, "{noun}/orders/{verb}/{region}", `^_x\.`, "[%5Fx/orders/*/*] [access-widened]"},
		{"order.{verb}", "acme/{verb}", `^ord`, "[acme/*] []"},
		{"order.{verb}", "acme/{verb}", `^refund\.`, "[] [access-narrowed]"},
		{"", "acme/{header.v}/{key}", `^order\.`, "[acme/*/order/>] []"},
		{"", "acme/{header.v}", `^order\.`, "[] [access-narrowed]"},
	} {
		user, _, codes := mapOnOrders(t, c.key, c.topic, c.permission)
		if got := fmt.Sprint(user.Publish, slices.Compact(codes)); got != c.want || !slices.Equal(user.Subscribe, user.Publish) {
			t.Errorf("%s on %s: got %s and may subscribe to %s, want %s", c.permission, c.topic, got, user.Subscribe, c.want)
		}
	}
}

// A topic stands for every key that has it, so no right may match the topic of a key that RabbitMQ forbids.
func TestRightsAgreeWithTryingEveryKey(t *testing.T) {
	words := []string{"a", "ab", "_", ""}
	keys := slices.Clone(words)
	for i := 0; strings.Count(keys[i], ".") < 3; i++ {
		for _, word := range words {
			keys = append(keys, keys[i]+"."+word)
		}
	}
	permissions := []string{".*", "^$"}
	for _, key := range keys[:84] {
		if key != "" {
			permissions = append(permissions, "^"+regexp.QuoteMeta(key), "^"+regexp.QuoteMeta(key)+"$")
		}
	}
	for _, templates := range [][2]string{
		{"{x}.{y}.{z}", "t/{z}/{header.h}/{x}/{y}"}, {"{x}.{y}.{z}", "t/{y}/{x}"}, {"{x}.{y}.{z}", "t/{z}/{y}"},
		{"{x}.ab.{z}", "{x}/t/{z}"}, {"{x}.{y}", "t/{key}"}, {"", "{header.h}/t/{key}"}, {"", "t/{header.h}"}, {"{x}.{y}", ""},
	} {
		granted := 0
		for _, permission := range permissions {
			user, x, codes := mapOnOrders(t, templates[0], templates[1], permission)
			acl, err := topicside.NewRouter([]topicside.Endpoint{{Subscriptions: user.Publish}})
			if err != nil {
				t.Fatal(err)
			}
			allowed, narrowed := regexp.MustCompile(permission), slices.Contains(codes, findings.AccessNarrowed.Code)
			for _, key := range keys {
				topic := x.TopicOf(key, amqpside.Table{"h": "v"})
				if topic == "" {
					continue
				}
				got, want := len(acl.Route(nil, topic, nil)) > 0, allowed.MatchString(key)
				if got && !want || want && !got && !narrowed {
					t.Fatalf("%s on %q as %q: key %q granted: %t", permission, templates, user.Publish, key, got)
				}
				if got {
					granted++
				}
			}
		}
		if granted == 0 {
			t.Errorf("%q: nothing was ever granted", templates)
		}
	}
}
