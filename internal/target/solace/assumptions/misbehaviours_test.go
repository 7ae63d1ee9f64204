package assumptions

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/sandbox/wire"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// misbehaviour is how a stage departs from the sandbox. None knows which trial it meets.
type misbehaviour struct {
	prepare func(*stage)

	// These see SEMP's requests and answers.
	asked     func(*stage, *request)
	answering func(r *request, answer string) string

	// These see a message on its way in and out, and its refusal.
	publishing func(*passage, *amqp.Message)
	delivering func(*amqp.Message)
	refusing   func(*passage, *amqp.Message, *wire.Disposition)
	// These see a consumer's attach, and the answer to it.
	binding, bound func(*stage, *wire.Attach)
	// silent drops heartbeats.
	silent bool
}

const (
	pass    = checkup.Pass
	fail    = checkup.Fail
	unknown = checkup.NotChecked
)

// badBroker breaks one assumption. All checks must pass but that one, and those that are listed.
// To save time, one without a list meets only the assumptions of the same group.
type badBroker struct {
	breaks, how string
	misbehaviour
	also outcomes
}

// onlyGroundwork is what remains when no trial can be set up.
var onlyGroundwork = outcomes{"": unknown, idPrivate: pass, idHeartbeats: pass, removal.id: pass}

func badBrokers() []badBroker {
	withoutFilling := outcomes{"full-refuses-for-all": unknown, "monitor-shows-full": unknown}
	return []badBroker{
		{idPrivate, "a queue takes all sends by name", misbehaviour{prepare: func(s *stage) { s.addQueue("audit", "#P2P/QUE/>") }}, onlyGroundwork},
		{idArrival, "the port is another VPN's", misbehaviour{prepare: useOtherVPNsPort}, onlyGroundwork},
		{idHeartbeats, "none are sent", misbehaviour{silent: true, prepare: func(s *stage) { s.timing.idle = []time.Duration{time.Second, 2 * time.Second} }}, nil},

		{"exception-wins", "exceptions are switched off", literalPrefix("!"), nil},
		{"one-copy", "each subscription gives a copy", copying(func(subscriptions []string, to string) int { return matches(subscriptions, to) - 1 }), nil},
		{"wildcards", "> matches no level too", copying(func(subscriptions []string, to string) int {
			return count(subscriptions, strings.TrimPrefix(to, "topic://")+"/>")
		}), nil},
		{"prefix-wildcards", "they ignore case", readdressing(func(to string) string { return strings.Replace(to, "/P/", "/p/", 1) }), nil},
		{"leading-wildcard", "it matches #P2P", copying(func(subscriptions []string, to string) int {
			return count(subscriptions, strings.Replace(to, "queue://", "*/QUE/", 1))
		}), nil},
		{"literal-levels", "addresses are decoded", readdressing(func(to string) string { return strings.ReplaceAll(to, "%41", "A") }), nil},
		{"longest-topic", "the prefix counts, and the rest is cut off", readdressing(func(to string) string { return to[:min(len(to), 250)] }), nil},
		{"longest-topic", "the prefix counts, and it is refused", readdressing(func(to string) string { return to + strings.Repeat("x", len(to)/251) }), nil},
		{"by-name", "a queue's name is a topic too", copying(func(subscriptions []string, to string) int {
			if name, byName := strings.CutPrefix(to, "queue://"); byName {
				return matches(subscriptions, name)
			}
			return 0
		}), nil},
		{"queue-topic", "such a subscription attracts nothing", literalPrefix("#P2P/QUE/"), nil},
		{"reply-topic", "such a subscription attracts nothing", literalPrefix("#P2P/topicbridge"), nil},
		{"temporary-queue", "it is not listed", rewriting(`("queueName":")#P2P/QTMP/`, "$1"), nil},
		{"order", "non-persistent messages overtake", overtaking(), nil},

		{"fields-survive", "the subject is dropped", misbehaviour{delivering: func(m *amqp.Message) { m.Properties.Subject = nil }}, nil},
		{"properties-survive", "small integers widen", misbehaviour{delivering: converting(func(n int8) any { return int64(n) })}, nil},
		{"bodies-survive", "bodies pass through text", misbehaviour{delivering: func(m *amqp.Message) {
			m.Data = [][]byte{bytes.ToValidUTF8(m.GetData(), []byte("?"))}
		}}, nil},
		{"delivery-names-topic", "a topic looks like a queue", misbehaviour{delivering: func(m *amqp.Message) { m.Annotations = nil }}, outcomes{"link-names-topic": fail, "reply-topic": fail}},
		{"link-names-topic", "to is not filled in", leavingToEmpty(), nil},
		{"unaccepted-kept", "nothing is delivered twice", overriding("redeliveryEnabled", nil, false), outcomes{"exhausted-to-dead-queue": fail}},
		{"rejected-to-dead-queue", "it is deleted", overriding("deadMsgQueue", nil, "nowhere"),
			outcomes{"expired-to-dead-queue": fail, "exhausted-to-dead-queue": fail}},
		{"exhausted-to-dead-queue", "it comes for ever", overriding("maxRedeliveryCount", nil, int64(0)), nil},
		{"expired-to-dead-queue", "nothing expires", overriding("respectTtlEnabled", nil, false), nil},

		{"full-refuses", "a full queue drops", hiding(func(_ *passage, m *amqp.Message) bool { return len(m.GetData()) == bulk }), withoutFilling},
		{"full-refuses", "quotas are ignored", overriding("maxMsgSpoolUsage", nil, int64(5000)),
			outcomes{"full-refuses-for-all": unknown, "monitor-shows-full": unknown, "never-drops": fail}},
		{"full-refuses", "the refusal has a lasting cause", misbehaviour{refusing: func(_ *passage, m *amqp.Message, d *wire.Disposition) {
			if len(m.GetData()) == bulk {
				d.Error.Condition = wire.MessageSizeExceeded
			}
		}}, nil},
		{"full-refuses-for-all", "the other queues keep it", misbehaviour{refusing: func(p *passage, m *amqp.Message, _ *wire.Disposition) {
			p.copyByName(m, matches)
		}}, outcomes{"spooled-count": fail}},
		{"missing-refuses", "it is accepted", hiding(func(p *passage, m *amqp.Message) bool {
			queue, byName := strings.CutPrefix(addressOf(m), "queue://")
			_, exists := p.queues()[queue]
			return byName && !exists
		}), outcomes{"missing-refuses-watched": fail}},
		{"missing-refuses-watched", "a subscriber is enough", hiding(func(p *passage, m *amqp.Message) bool {
			queue, queues := strings.TrimPrefix(addressOf(m), "queue://"), p.queues()
			_, exists := queues[queue]
			return !exists && slices.Contains(slices.Concat(slices.Collect(maps.Values(queues))...), topicside.QueueTopicPrefix+queue)
		}), nil},
		{"shut-refuses", "it drops", overriding(target.DiscardBehaviour, "always", nil), outcomes{"non-persistent-refused": fail}},
		{"oversize-refused", "it is accepted", overriding("maxMsgSize", int64(1000), nil), outcomes{"spooled-count": unknown}},
		{"non-persistent-refused", "they are accepted", hiding(func(_ *passage, m *amqp.Message) bool { return !m.Header.Durable }), nil},
		{"link-survives", "a refusal ends the connection", misbehaviour{refusing: func(p *passage, _ *amqp.Message, _ *wire.Disposition) { p.cut() }}, outcomes{}},
		{"never-drops", "such a queue refuses", overriding(target.DiscardBehaviour, "never", "always"), nil},
		{"monitor-shows-full", "use is in kilobytes", rewriting(`("msgSpoolUsage":\d+)\d{3}\b`, "$1"), outcomes{}},

		{"endpoint-starts-empty", "it has what came before", replaying(), nil},
		{"endpoint-keeps-filter", "a bind empties it", misbehaviour{binding: func(s *stage, a *wire.Attach) {
			_ = s.admin.Do(context.Background(), home.path(semp.Action, target.TopicEndpoint, a.Name).Join("deleteMsgs"))
		}}, nil},
		{"monitor-shows-filter", "the selector is tidied up", rewriting("IS NOT NULL", "is not null"), nil},
		{"queue-selector", "the filter is ignored", misbehaviour{binding: func(_ *stage, a *wire.Attach) {
			if strings.HasPrefix(a.Source.Address, "queue://") {
				a.Source.Selector = wire.Selector{}
			}
		}}, outcomes{"selectors-follow-jms": fail}},
		{"selectors-follow-jms", "a string equals a number", misbehaviour{publishing: func(_ *passage, m *amqp.Message) { converting(numberIfOne)(m) }}, nil},
		{"selectors-follow-jms", "NOT is refused", misbehaviour{binding: func(_ *stage, a *wire.Attach) {
			a.Source.Selector.Text = strings.Replace(a.Source.Selector.Text, "(NOT ", "(! ", 1)
		}}, nil},

		{"delete-messages", "it does nothing", swallowing(http.MethodPut, "/deleteMsgs"), nil},
		{"monitor-shows-depth", "the count stays 0", rewriting(`"msgs":\{"count":\d+`, `"msgs":{"count":0`), nil},
		{"monitor-shows-consumers", "it is empty", rewriting(`"data":\[\{"activityState[^\]]*\]`, `"data":[]`), nil},
		{"monitor-shows-consumers", "bindCount stays 0", rewriting(`"bindCount":\d+`, `"bindCount":0`), nil},
		{"spooled-count", "it is the depth", rewriting(`"spooledMsgCount":\d+(.*"msgs":\{"count":(\d+))`, `"spooledMsgCount":$2$1`), outcomes{"endpoint-spooled-count": fail}},
		{"spooled-count", "the last id never moves", rewriting(`"lastSpooledMsgId":\d+`, `"lastSpooledMsgId":0`), nil},
		{"endpoint-spooled-count", "it has none", rewriting(`"spooledMsgCount":\d+,("topicEndpointName")`, "$1"), nil},
		{"endpoint-spooled-count", "it is the depth, which falls late", countingALateDepth(), nil},
		{"semp-codes", "existing is a general error", rewriting(`"code":10\b`, `"code":2`), nil},
		{"subscriptions-as-written", "they are listed decoded", rewriting(`("subscriptionTopic":"[^"]*)%2F`, "$1/"), nil},
		{"subscriptions-as-written", "a proxy decodes the path", misbehaviour{asked: func(_ *stage, r *request) {
			r.path = strings.ReplaceAll(r.path, "%252F", "%2F")
		}}, nil},

		{"acl-refuses", "an ACL drops", hiding(func(p *passage, _ *amqp.Message) bool { return p.username != "bridge" }), nil},
		{"profile-refuses", "such a client's messages are dropped", droppingForProfile(), nil},
		{removal.id, "usernames cannot be deleted", misbehaviour{asked: func(_ *stage, r *request) {
			if r.method == http.MethodDelete && strings.Contains(r.path, "/clientUsernames/") {
				r.path = string(home.path(semp.Config, target.ClientUsername, "default"))
			}
		}}, nil},
	}
}

func TestEveryAssumptionHasABrokerThatBreaksIt(t *testing.T) {
	for _, a := range table {
		if !slices.ContainsFunc(badBrokers(), func(b badBroker) bool { return b.breaks == a.id }) {
			t.Errorf("nothing breaks %s", a.id)
		}
	}
}

func TestACheckFailsWhenTheBrokerMisbehavesInItsWay(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for _, b := range badBrokers() {
		cases[b.breaks+"/"+b.how] = func(t *testing.T) {
			s := newStage(t, sandbox.Options{}, b.misbehaviour)
			if b.also == nil {
				s.rows = groupOf(b.breaks)
			}
			before := s.objects(home)
			want := outcomes{"": pass}
			maps.Copy(want, b.also)
			want[b.breaks] = fail
			got := s.try(t.Context())
			got.assert(t, want)
			t.Log(got.of(b.breaks).Observed)
			if b.breaks != removal.id {
				s.assertHolds(before...)
			}
		}
	}
	sideBySide(t, cases)
}

func groupOf(id string) []assumption {
	for _, group := range [][]assumption{routing, messages, deadLetters, refusals, selectors, management} {
		if includes(group, id) {
			return group
		}
	}
	return logins
}

func useOtherVPNsPort(s *stage) {
	address, err := s.sandbox.AddVPN("other")
	s.must(err)
	s.broker.AMQP.Nodes[0].Address = address
	s.t.Cleanup(func() {
		if made := s.objects("other"); len(made) > 0 {
			s.t.Errorf("the other Message VPN has gained %q", made)
		}
	})
}

// overriding replaces an attribute of new queues where it has the value from, or any if that is nil.
// To make it nil is to leave it out.
func overriding(attribute string, from, to any) misbehaviour {
	return misbehaviour{asked: func(_ *stage, r *request) {
		switch {
		case !r.is(http.MethodPost, "/queues") || from != nil && r.body[attribute] != from:
		case to == nil:
			delete(r.body, attribute)
		default:
			r.body[attribute] = to
		}
	}}
}

func rewriting(pattern, replacement string) misbehaviour {
	compiled := regexp.MustCompile(pattern)
	return misbehaviour{answering: func(_ *request, answer string) string { return compiled.ReplaceAllString(answer, replacement) }}
}

// countingALateDepth gives a topic endpoint's depth as its count. The first reading lags, and has two messages still there.
func countingALateDepth() misbehaviour {
	var caughtUp atomic.Bool
	counts := regexp.MustCompile(`"(spooledMsgCount|msgSpoolUsage)":\d+`)
	return misbehaviour{answering: func(r *request, answer string) string {
		if !strings.Contains(r.path, "/topicEndpoints/") || !counts.MatchString(answer) {
			return answer
		}
		if caughtUp.Swap(true) {
			return counts.ReplaceAllString(answer, `"$1":0`)
		}
		return counts.ReplaceAllString(answer, `"$1":2`)
	}}
}

func swallowing(method, suffix string) misbehaviour {
	return misbehaviour{asked: func(_ *stage, r *request) {
		if r.is(method, suffix) {
			r.swallow()
		}
	}}
}

// literalPrefix takes the meaning from a subscription's prefix.
func literalPrefix(prefix string) misbehaviour {
	const disguise = "literally-"
	m := rewriting(disguise, "")
	m.asked = func(_ *stage, r *request) {
		if topic := text(r.body, "subscriptionTopic"); strings.HasPrefix(topic, prefix) {
			r.body["subscriptionTopic"] = disguise + topic
		}
		r.path = strings.Replace(r.path, "/subscriptions/"+url.QueryEscape(prefix), "/subscriptions/"+disguise+url.QueryEscape(prefix), 1)
	}
	return m
}

func addressOf(m *amqp.Message) string {
	if m.Properties.To == nil {
		return ""
	}
	return *m.Properties.To
}

func readdressing(change func(to string) string) misbehaviour {
	return misbehaviour{publishing: func(_ *passage, m *amqp.Message) {
		if m.Properties.To != nil {
			m.Properties.To = new(change(*m.Properties.To))
		}
	}}
}

// hiding accepts and drops what the sandbox refuses.
func hiding(chosen func(*passage, *amqp.Message) bool) misbehaviour {
	return misbehaviour{refusing: func(p *passage, m *amqp.Message, d *wire.Disposition) {
		if chosen(p, m) {
			d.Outcome, d.Error = wire.Accepted, nil
		}
	}}
}

// copying gives each queue that many more copies of a message.
func copying(more func(subscriptions []string, to string) int) misbehaviour {
	return misbehaviour{publishing: func(p *passage, m *amqp.Message) { p.copyByName(m, more) }}
}

func (s *stage) copyByName(m *amqp.Message, copies func(subscriptions []string, to string) int) {
	for queue, subscriptions := range s.queues() {
		for range copies(subscriptions, addressOf(m)) {
			_ = s.inject(topicside.Destination{Name: queue, Queue: true}, &topicside.Message{Body: m.GetData()}) // a queue may refuse its copy
		}
	}
}

// matches counts the subscriptions that attract a topic's address, after exceptions.
func matches(subscriptions []string, to string) (n int) {
	topic := topicside.ParseSubscription(strings.TrimPrefix(to, "topic://"))
	for _, subscription := range subscriptions {
		switch s := topicside.ParseSubscription(subscription); {
		case !overlap(s, topic):
		case s.Exception:
			return 0
		default:
			n++
		}
	}
	return n
}

func count(list []string, wanted string) int {
	return len(slices.DeleteFunc(slices.Clone(list), func(item string) bool { return item != wanted }))
}

func overtaking() misbehaviour {
	m := overriding("respectMsgPriorityEnabled", nil, true)
	m.publishing = func(_ *passage, m *amqp.Message) {
		if !m.Header.Durable {
			m.Header.Priority = 9
		}
	}
	return m
}

// converting changes the properties of one type.
func converting[T any](convert func(T) any) func(*amqp.Message) {
	return func(m *amqp.Message) {
		for name, value := range m.ApplicationProperties {
			if typed, ok := value.(T); ok {
				m.ApplicationProperties[name] = convert(typed)
			}
		}
	}
}

func numberIfOne(text string) any {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number
	}
	return text
}

func leavingToEmpty() misbehaviour {
	return misbehaviour{
		publishing: func(_ *passage, m *amqp.Message) {
			if m.Properties.To == nil {
				m.Properties.GroupID = new("had no to")
			}
		},
		delivering: func(m *amqp.Message) {
			if m.Properties.GroupID != nil {
				m.Properties.To = nil
			}
		},
	}
}

// replaying gives a topic endpoint, at its first bind, the last message of its topic.
func replaying() misbehaviour {
	var last, seen sync.Map
	return misbehaviour{
		publishing: func(_ *passage, m *amqp.Message) {
			last.Store(addressOf(m), labelled(string(m.GetData()), m.ApplicationProperties))
		},
		bound: func(s *stage, a *wire.Attach) {
			topic, isTopic := strings.CutPrefix(a.Source.Address, "topic://")
			_, again := seen.LoadOrStore(a.Name, true)
			if m, found := last.Load(a.Source.Address); found && isTopic && !again {
				_ = s.inject(topicside.Destination{Name: topic}, m.(*topicside.Message)) // the check then passes, and the test fails
			}
		},
	}
}

// droppingForProfile lets in a client that may not send, and accepts and drops its messages.
func droppingForProfile() misbehaviour {
	var forbidden atomic.Value
	return misbehaviour{
		asked: func(_ *stage, r *request) {
			if r.body["allowGuaranteedMsgSendEnabled"] == false {
				forbidden.Store(r.path[strings.LastIndex(r.path, "/")+1:]) // its user has the same name
				r.swallow()
			}
		},
		publishing: func(p *passage, m *amqp.Message) {
			if forbidden.Load() == p.username {
				m.Properties.To = new("queue://nowhere")
			}
		},
		refusing: hiding(func(p *passage, _ *amqp.Message) bool { return forbidden.Load() == p.username }).refusing,
	}
}
