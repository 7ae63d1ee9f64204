package solace_test

import (
	"testing"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/target/solace"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func TestEachManagerSeesItsPartOfTheRoom(t *testing.T) {
	box := must(sandbox.Start(sandbox.Options{MaxEndpoints: 3, MaxSubscriptions: 4, Managers: map[string]sandbox.Manager{
		"admin":   {Global: sandbox.Admin},
		"auditor": {Global: sandbox.ReadOnly},
		"tenant":  {VPNs: map[string]sandbox.Access{"default": sandbox.ReadWrite}},
	}}))
	defer box.Close()
	login := func(user string) *semp.Options { return &semp.Options{URL: "http://" + box.SEMPAddr(), Username: user} }
	must(box.AddVPN("other"))
	client, queues := semp.New(*login("admin")), semp.Config.Join("msgVpns", "other").Join("queues")
	defer client.Close()
	must(0, client.Create(t.Context(), queues, semp.Object{"queueName": "theirs"}))
	must(0, client.Create(t.Context(), queues+"/theirs/subscriptions", semp.Object{"subscriptionTopic": "a"}))
	e := must(estate.New(new(config.Config), topotest.Parse(t, "amq.direct a -> a; amq.direct b -> b; amq.direct c -> c")))

	whole := target.Space{Endpoints: target.Allowance{Limit: 3, Used: 1}, Subscriptions: target.Allowance{Limit: 4, Used: 1}, Spool: target.Allowance{Limit: 1500 << 20}}
	for _, c := range []struct {
		rights target.Rights
		broker target.Space
		fits   bool
	}{
		{target.Rights{Username: "admin", Global: target.AdminAccess, VPN: target.ReadWrite}, whole, false},
		{target.Rights{Username: "auditor", Global: target.ReadOnly, VPN: target.ReadOnly}, whole, false},
		{target.Rights{Username: "tenant", Global: target.NoAccess, VPN: target.ReadWrite}, target.Space{
			Endpoints: target.Allowance{Limit: 3, Partial: true}, Subscriptions: target.Allowance{Limit: 4, Partial: true},
			Spool: target.Allowance{Limit: target.Unknown, Partial: true},
		}, true},
	} {
		survey := must(target.NewSurvey(t.Context(), e, solace.Opener(func(string) *config.Target { return &config.Target{SEMP: login(c.rights.Username)} })))
		defer survey.Close()
		if got := must(survey[0].Admin.Rights(t.Context(), "default")); got != c.rights {
			t.Errorf("the rights are %+v, want %+v", got, c.rights)
		}
		measured := must(survey.Measure(t.Context()))
		if got := measured[0].Room.Broker; got != c.broker {
			t.Errorf("%s sees %+v, want %+v", c.rights.Username, got, c.broker)
		}
		if err := measured.Check(); (err == nil) != c.fits {
			t.Errorf("%s is told: %v", c.rights.Username, err)
		}
	}
}
