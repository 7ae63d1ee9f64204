package access_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/access"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
)

// merged plans the vhosts shop and bank into one VPN. Each has a queue q, a user of its own, and admin.
func merged(t *testing.T, inShop, inBank mapper.QueueOptions, returns bool) (shop, bank access.Tenant) {
	topology, options := new(amqpside.Topology), mapper.Options{Vhosts: map[string]mapper.VhostOptions{}}
	queues := map[string]mapper.QueueOptions{"shop": inShop, "bank": inBank}
	for _, name := range []string{"shop", "bank"} {
		v := topotest.Parse(t, "topic x; x # -> q").Vhosts[0]
		v.Name = name
		for _, user := range []string{"admin", name + "-app"} {
			v.Permissions = append(v.Permissions, amqpside.Permission{User: user, Write: `^amq\.default$`, Read: ".*"})
		}
		topology.Vhosts = append(topology.Vhosts, v)
		options.Vhosts[name] = mapper.VhostOptions{
			VPN: "one", Naming: mapper.Naming{Root: name},
			Queues: map[string]mapper.QueueOptions{"q": queues[name]}, Exchanges: map[string]mapper.ExchangeOptions{"x": {Return: returns}},
		}
	}
	plan, err := mapper.NewPlan(topology, options)
	if err != nil {
		t.Fatal(err)
	}
	return access.Tenant{Plan: plan.Vhosts[0]}, access.Tenant{Plan: plan.Vhosts[1]}
}

func consumers(shop, bank access.Tenant) string {
	inShop, _ := access.Map(shop, bank)
	inBank, _ := access.Map(bank, shop)
	var names []string
	for _, u := range slices.Concat(inShop, inBank) {
		if u.Consume {
			names = append(names, u.Username)
		}
	}
	return strings.Join(names, " ")
}

const all, admins = "shop/admin shop/shop-app bank/admin bank/bank-app", "shop/admin bank/admin"

func TestInASharedVPNAUserConnectsUnlessItCouldThenReadMoreThanOnRabbitMQ(t *testing.T) {
	for _, c := range []struct{ inShop, inBank, want string }{
		{"", "", admins},
		{"", "bank/bank-app", "shop/admin shop/shop-app bank/admin"},
		{"shop/shop-app", "bank/bank-app", all},
		{"*", "bank/bank-app", all},
	} {
		if got := consumers(merged(t, mapper.QueueOptions{Owner: c.inShop}, mapper.QueueOptions{Owner: c.inBank}, false)); got != c.want {
			t.Errorf("with the owners %q and %q: got %s, want %s", c.inShop, c.inBank, got, c.want)
		}
	}
}

func TestAReturnQueueIsOpenUntilTheBridgesUsernameIsKnown(t *testing.T) {
	shop, bank := merged(t, mapper.QueueOptions{Owner: "*"}, mapper.QueueOptions{Owner: "*"}, true)
	if got := consumers(shop, bank); got != admins {
		t.Errorf("without it: got %s", got)
	}
	shop.Bridge, bank.Bridge = []string{"bridge"}, []string{"bridge"}
	if got := consumers(shop, bank); got != all {
		t.Errorf("with it: got %s", got)
	}
}

func TestAVhostThatIsPlannedAloneDecidesNothingAboutConsuming(t *testing.T) {
	shop, _ := merged(t, mapper.QueueOptions{Owner: "*"}, mapper.QueueOptions{Owner: "*"}, false)
	if users, _ := access.Map(shop); users[0].Consume || !users[0].Undecided {
		t.Errorf("got %+v", users[0])
	}
}

func TestAnOwnerWithoutTheRootIsFlaggedWithTheUsername(t *testing.T) {
	shop, bank := merged(t, mapper.QueueOptions{Owner: "shop-app"}, mapper.QueueOptions{Owner: "shop/admin"}, false)
	_, inShop := access.Map(shop, bank)
	_, inBank := access.Map(bank, shop)
	var fixes []string
	for _, f := range slices.Concat(inShop, inBank) {
		if f.Code == "owner-not-planned" {
			fixes = append(fixes, f.Fix)
		}
	}
	if len(fixes) != 1 || !strings.HasPrefix(fixes[0], `Set owner = "shop/shop-app"`) {
		t.Errorf("got %q", fixes)
	}
}

func TestSendingByNameReachesRenamedTwinsOfTheVhostAlone(t *testing.T) {
	shop, bank := merged(t, mapper.QueueOptions{Twin: "q.shop"}, mapper.QueueOptions{Twin: "q.bank"}, false)
	if users, _ := access.Map(shop, bank); fmt.Sprint(users[0].Publish) != "[#P2P/QUE/shop/> #P2P/QUE/q.shop]" {
		t.Errorf("got %s", users[0].Publish)
	}
}
