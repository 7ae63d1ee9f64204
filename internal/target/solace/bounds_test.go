package solace_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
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

// The sandbox lists a user's own VPNs and knows no Solace Cloud, so a proxy refuses in its place.
func TestABrokerThatHidesItsVPNsAndKeepsProfilesToItself(t *testing.T) {
	box := must(sandbox.Start(sandbox.Options{}))
	defer box.Close()
	next := httputil.NewSingleHostReverseProxy(must(url.Parse("http://" + box.SEMPAddr())))
	var profileWrites atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const refusal = `{"meta":{"responseCode":400,"error":{"code":%d,"description":"no"}}}`
		switch {
		case strings.HasSuffix(r.URL.Path, "/config/msgVpns"):
			http.Error(w, fmt.Sprintf(refusal, 72), http.StatusBadRequest)
		case r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/clientProfiles"):
			profileWrites.Add(1)
			http.Error(w, fmt.Sprintf(refusal, 89), http.StatusBadRequest)
		default:
			next.ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	topology := topotest.Parse(t, "amq.direct k -> q")
	topology.Vhosts[0].Permissions = []amqpside.Permission{{User: "one", Read: ".*"}, {User: "two", Read: ".*"}}
	open := solace.Opener(func(string) *config.Target {
		return &config.Target{SEMP: &semp.Options{URL: proxy.URL, Username: "admin"}}
	})
	survey := must(target.NewSurvey(t.Context(), must(estate.New(new(config.Config), topology)), open))
	defer survey.Close()
	admin := survey[0].Admin
	must(0, admin.CheckPort(t.Context(), "default"))
	if room := must(survey.Measure(t.Context()))[0].Room; !room.Broker.Endpoints.Partial {
		t.Errorf("the other VPNs count as seen: %+v", room)
	}

	var holdback target.Holdback
	for _, c := range survey[0].Changes {
		must(holdback.Apply(t.Context(), admin, c))
	}
	var held []string
	for _, h := range holdback.Held {
		held = append(held, fmt.Sprint(h.Resource.Kind.Name, " ", h.Obstacle))
	}
	const perUser = "client profile needs more rights; client username waits for another change"
	if got := strings.Join(held, "; "); got != perUser+"; "+perUser || profileWrites.Load() != 1 {
		t.Errorf("after %d tries, these are held: %s", profileWrites.Load(), got)
	}
}
