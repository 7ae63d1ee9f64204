package assumptions

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/fanout"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	home           = vpnName("default")
	adminPassword  = "admin-secret"
	bridgePassword = "bridge-secret"
)

// quick waits little for the monitor API, which does not lag in the sandbox.
var quick = timing{answer: time.Minute, lag: 2 * time.Second, idle: []time.Duration{200 * time.Millisecond, 5 * time.Second}, cleanup: time.Minute, start: time.Second}

// stage is a sandbox behind two proxies, which can make it misbehave.
type stage struct {
	t       *testing.T
	sandbox *sandbox.Sandbox
	// broker goes through the proxies, and direct and admin past them.
	broker Broker
	direct amqp10.Options
	admin  *semp.Client
	timing timing
	// rows are the assumptions to try, beside those that are always tried.
	rows  []assumption
	plans []*mapper.VhostPlan
	misbehaviour

	mu sync.Mutex
	// requests counts those to SEMP, and published the messages.
	requests, published int
	// subscriptions has every scratch queue and topic endpoint that exists.
	subscriptions map[string][]string
	mostEndpoints int
}

// request is one to SEMP. Its path has no /SEMP/v2.
type request struct {
	method, path string
	body         semp.Object
}

func (r *request) is(method, suffix string) bool {
	return r.method == method && strings.HasSuffix(r.path, suffix)
}

// swallow turns a request into one that succeeds and changes nothing.
func (r *request) swallow() { *r = request{method: http.MethodGet, path: "/config/about/api"} }

func newStage(t *testing.T, options sandbox.Options, m misbehaviour) *stage {
	t.Helper()
	options.Managers = map[string]sandbox.Manager{
		"admin":  {Password: adminPassword, Global: sandbox.Admin},
		"tenant": {Password: adminPassword, VPNs: map[string]sandbox.Access{string(home): sandbox.ReadWrite}},
		"viewer": {Password: adminPassword, VPNs: map[string]sandbox.Access{string(home): sandbox.ReadOnly}},
	}
	box, err := sandbox.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { box.Close() })
	s := &stage{t: t, sandbox: box, timing: quick, rows: table, misbehaviour: m, subscriptions: map[string][]string{}}
	s.direct = amqp10.Options{Nodes: []amqp10.Node{{Address: box.AMQPAddr()}}}
	s.admin = semp.New(semp.Options{URL: "http://" + box.SEMPAddr(), Username: "admin", Password: adminPassword})
	t.Cleanup(s.admin.Close)
	api := httptest.NewServer(http.HandlerFunc(s.passRequest))
	t.Cleanup(api.Close)
	s.broker = Broker{
		AMQP: amqp10.Options{Nodes: []amqp10.Node{{Address: s.listenForAMQP(), Username: "bridge", Password: bridgePassword}}},
		SEMP: semp.Options{URL: api.URL, Username: "admin", Password: adminPassword},
		VPN:  string(home),
	}
	if m.prepare != nil {
		m.prepare(s)
	}
	return s
}

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) passRequest(w http.ResponseWriter, incoming *http.Request) {
	r := &request{method: incoming.Method, path: strings.TrimPrefix(incoming.URL.RequestURI(), "/SEMP/v2")}
	if body, _ := io.ReadAll(incoming.Body); len(body) > 0 && json.Unmarshal(body, &r.body) != nil {
		s.t.Errorf("a request has the body %q", body)
	}
	if s.asked != nil {
		s.asked(s, r)
	}
	status, answer := s.forward(r, incoming.Header)
	s.keepBooks(r, status)
	if s.answering != nil {
		answer = s.answering(r, answer)
	}
	w.Header().Set("Server", "topicbridge-sandbox")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, answer)
}

// forward goes on if the client has hung up, as a broker would.
func (s *stage) forward(r *request, header http.Header) (status int, answer string) {
	var body []byte
	if r.body != nil {
		body, _ = json.Marshal(r.body)
	}
	outgoing, _ := http.NewRequest(r.method, "http://"+s.sandbox.SEMPAddr()+"/SEMP/v2"+r.path, bytes.NewReader(body))
	outgoing.Header = header
	response, err := http.DefaultClient.Do(outgoing)
	if err != nil {
		return http.StatusInternalServerError, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s *stage) keepBooks(r *request, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if status != http.StatusOK {
		return
	}
	for _, kind := range []*target.Kind{target.Queue, target.TopicEndpoint} {
		if r.is(http.MethodPost, kind.Collection) {
			s.subscriptions[text(r.body, kind.IDs[0])] = nil
		}
		for name := range s.subscriptions {
			switch path := string(home.path(semp.Config, kind, name)); {
			case r.is(http.MethodDelete, path):
				delete(s.subscriptions, name)
			case r.is(http.MethodPost, path+"/subscriptions"):
				s.subscriptions[name] = append(s.subscriptions[name], text(r.body, "subscriptionTopic"))
			}
		}
	}
	s.mostEndpoints = max(s.mostEndpoints, len(s.subscriptions))
}

// locked reads what the proxies count.
func locked[T any](s *stage, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

func (s *stage) queues() map[string][]string {
	return locked(s, func() map[string][]string { return maps.Clone(s.subscriptions) })
}

// inject sends past the proxy.
func (s *stage) inject(to topicside.Destination, m *topicside.Message) error {
	publisher, err := amqp10.DialPublisher(context.Background(), s.direct)
	if err != nil {
		return err
	}
	defer publisher.Close()
	return target.SendAndWait(context.Background(), publisher, to, m)
}

func (s *stage) addQueue(name string, subscriptions ...string) {
	s.t.Helper()
	attributes := semp.Object{"queueName": name, "ingressEnabled": true, "egressEnabled": true, "permission": "consume"}
	s.must(s.admin.Create(s.t.Context(), home.path(semp.Config, target.Queue), attributes))
	for _, topic := range subscriptions {
		s.must(s.admin.Create(s.t.Context(), home.path(semp.Config, target.Queue, name).Join("subscriptions"), semp.Object{"subscriptionTopic": topic}))
	}
}

// objects names all that is in a Message VPN, but for what every one has.
func (s *stage) objects(vpn vpnName) (names []string) {
	s.t.Helper()
	for _, kind := range []*target.Kind{target.Queue, target.TopicEndpoint, target.ClientUsername, target.ClientProfile, target.ACLProfile} {
		listed, err := s.admin.List(context.Background(), vpn.path(semp.Config, kind))
		s.must(err)
		for _, o := range listed {
			names = append(names, text(o, kind.IDs[0]))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "default" })
}

func (s *stage) assertHolds(want ...string) {
	s.t.Helper()
	if got := s.objects(home); !slices.Equal(got, want) {
		s.t.Errorf("the Message VPN holds %q, want %q", got, want)
	}
}

// report is the checks of one run.
type report []checkup.Check

func (s *stage) try(ctx context.Context) report {
	var tried report
	for i, c := range checks(tryAll(ctx, s.broker, s.rows, s.timing, s.plans), nil) {
		if table[i].try == nil || includes(s.rows, c.ID) {
			tried = append(tried, c)
		}
	}
	return tried
}

func includes(rows []assumption, id string) bool {
	return slices.ContainsFunc(rows, func(a assumption) bool { return a.id == id })
}

func (r report) of(id string) checkup.Check {
	return r[slices.IndexFunc(r, func(c checkup.Check) bool { return c.ID == id })]
}

// outcomes holds those that are expected, by id. That of others is under "".
type outcomes map[string]checkup.Outcome

func (r report) assert(t *testing.T, want outcomes) {
	t.Helper()
	for _, c := range r {
		expected, listed := want[c.ID]
		if !listed {
			expected = want[""]
		}
		if expected != "" && c.Outcome != expected {
			t.Errorf("%s: %s (%s), want %s", c.ID, c.Outcome, c.Observed, expected)
		}
		if c.Outcome != checkup.Pass && c.Observed == "" || c.Outcome == checkup.Fail && c.Fix == "" {
			t.Errorf("%s: %s without a reason or a fix", c.ID, c.Outcome)
		}
	}
}

func (r report) assertNoneFails(t *testing.T) {
	t.Helper()
	for _, c := range r {
		if c.Outcome == checkup.Fail {
			t.Errorf("%s fails: %s", c.ID, c.Observed)
		}
	}
}

// sideBySide runs more subtests at once than t.Parallel would, since they mostly wait.
func sideBySide(t *testing.T, cases map[string]func(*testing.T)) {
	const atOnce = 8
	_ = fanout.Each(slices.Sorted(maps.Keys(cases)), atOnce, func(_ int, name string) error { // never fails
		t.Run(name, cases[name])
		return nil
	})
}

func assertSays(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q does not say %q", got, want)
	}
}
