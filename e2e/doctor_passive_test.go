//go:build e2e

package e2e

import (
	"io"
	"net"
	"regexp"
	"testing"

	"github.com/topicbridge/topicbridge/internal/check/doctor"
	"github.com/topicbridge/topicbridge/internal/checkup"
)

// guardPassiveDeclares makes RabbitMQ answer as 4.2.6 does, for a user with that configure pattern.
// A passive declare of any other queue becomes a real one, which the broker itself then refuses.
func (w *world) guardPassiveDeclares(configure string) {
	mayConfigure := regexp.MustCompile("^(" + configure + ")$")
	interpose(w.t, &w.sourceURL, func(client, server net.Conn) { forwardGuarded(client, server, mayConfigure) })
}

func forwardGuarded(client, server net.Conn, mayConfigure *regexp.Regexp) {
	const ticket, passiveBit = 2, 1
	go forward(client, server)
	for _, err := io.CopyN(server, client, protocolHeader091); err == nil; {
		var f frame091
		if f, err = readFrame091(client); err != nil {
			return
		}
		if arguments, declares := f.arguments(queueDeclare); declares {
			name, flags := cutShortString(arguments[ticket:])
			if !mayConfigure.MatchString(name) {
				flags[0] &^= passiveBit
			}
		}
		_, err = server.Write(f)
	}
}

const lacksConfigure = `may not look at queue "work", which takes configure on it`

func newPassiveWorld(t *testing.T) *world {
	w := newWorld(t)
	w.exchange("orders", "topic", nil)
	w.bind("orders", "order.*", "work", nil)
	return w
}

// asGuardedUser may do all that a drain of "work" takes up to RabbitMQ 4.2.5.
func (w *world) asGuardedUser() *world {
	user := *w
	g := grants{`topicbridge\..*`, `topicbridge\..*|amq\.default|work`, `topicbridge\..*|orders|work`}
	user.actAs("management", g.String())
	user.guardPassiveDeclares(g.configure)
	return &user
}

func TestARefusedPassiveDeclareStopsADrainBeforeAnyChange(t *testing.T) {
	t.Parallel()
	w := newPassiveWorld(t).asGuardedUser()
	const drain = `queue "work" { mode = "drain" }`

	w.with(drain).cli("run", "--apply").expect(1, lacksConfigure)
	if w.depth("topicbridge.tap") >= 0 {
		t.Error("the refused start has left a tap")
	}

	// Mirroring does without.
	bridge := w.bridge()
	w.publish(numbered("orders", "order.new", 0, 5)...)
	w.awaitTwin("work", 5)
	w.cli("status").expect(0)
	w.with("").cutover(drain).expect(1, lacksConfigure)
	w.publish(numbered("orders", "order.new", 5, 1)...)
	w.awaitTwin("work", 6)

	examined := w.with(drain)
	examined.withoutSEMP()
	d := examined.doctor(2)
	d.failsOnly(doctor.RabbitMQ, "rabbitmq.drain")
	d.has("rabbitmq.drain", checkup.Fail, `a passive declare of queue "work"`, `'^(work)$' to configure`)

	bridge.stop()
	w.cli("untap").expect(0)
}

func TestARefusedPassiveDeclareIsNotReadAsAnEmptyQueue(t *testing.T) {
	t.Parallel()
	w := newPassiveWorld(t)
	const drain = `queue "work" { mode = "drain" }`
	w.bridge()
	w.cutover(drain).expect(0)
	w.publish(numbered("orders", "order.new", 0, 3)...)
	w.awaitTwin("work", 3)

	guarded := w.asGuardedUser()
	guarded.cutover(`queue "work" { mode = "moved" }`).expect(1, lacksConfigure)
	guarded.cutover(`queue "work" { mode = "mirror" }`).expect(1, lacksConfigure)
	w.publish(numbered("orders", "order.new", 3, 1)...)
	w.awaitTwin("work", 4) // so it is still draining
	if p := guarded.with(drain).cli("status", "--ready", "off"); p.exitCode() == 0 {
		t.Errorf("status says:\n%s", p.output())
	}
}

func TestACutoverGoesByTheTopicPermissionsOfTheRealKeys(t *testing.T) {
	t.Parallel()
	w := newPassiveWorld(t)
	const moved = `queue "work" { mode = "moved" }`
	w.bridge()
	w.actAs("management", grants{".*", ".*", ".*"}.String())
	w.limitTopics("orders", ".*", `^topicbridge\.`)
	w.cutover(moved).expect(1, `the user lacks read on topic "order.*"`)
	w.limitTopics("orders", ".*", `^order\.`)
	w.cutover(moved).expect(0)
}
