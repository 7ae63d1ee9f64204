//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const sagaPrefetch = 20

// service consumes a queue and answers each new order number with an event.
type service struct {
	queue, emits        string
	consumer, publisher side
	task                *task

	mu         sync.Mutex
	seen       map[string]bool
	duplicates int
	// allowed is the stated bound: what was published during its switches.
	allowed int
}

func (s *service) handled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.seen)
}

type saga struct {
	*world
	services []*service // in the order of the flow
	source   *task
	sent     atomic.Int64
	running  *process
	chaos    *rand.Rand // nil for no kills
	kills    int
}

func (w *world) importSaga() {
	definitions, err := os.ReadFile("../configs/order-saga.json")
	check(w.t, err)
	w.api(http.MethodPost, "definitions", "", strings.ReplaceAll(string(definitions), `"vhost": "/", `, ""))
}

func (g *saga) clientOn(s side) client {
	if s == onTarget {
		return g.targetClient("saga")
	}
	return g.rabbitClient("saga")
}

func (g *saga) restart(s *service) {
	s.task.halt()
	in, out := g.clientOn(s.consumer), g.clientOn(s.publisher)
	s.task = g.spawn(func(ctx context.Context) error {
		return in.consume(ctx, s.queue, func(order string) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.seen[order] {
				s.duplicates++
				return nil
			}
			if s.seen[order] = true; s.emits == "" {
				return nil
			}
			return out.publish(s.emits, order)
		})
	}, in, out)
}

func (g *saga) placeOrdersOn(s side) {
	g.source.halt()
	out := g.clientOn(s)
	g.source = g.spawn(func(ctx context.Context) error {
		for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-pace {
			if err := out.publish("order.created", strconv.FormatInt(g.sent.Load(), 10)); err != nil {
				return err
			}
			g.sent.Add(1)
		}
		return nil
	}, out)
}

// flow waits until orders placed from now on have gone all the way.
func (g *saga) flow() {
	g.t.Helper()
	goal := int(g.sent.Load()) + 3
	eventually(g.t, "orders to flow", func() bool { return g.services[2].handled() >= goal })
}

func (g *saga) cutover(s *service, mode string, mayRepeat bool) {
	g.t.Helper()
	g.rules += fmt.Sprintf("\nqueue %q { mode = %q }", s.queue, mode)
	before := s.handled()
	args := []string{"cutover", "--yes", "--quiet", "50ms"}
	if g.chaos != nil {
		doomed, steps := g.cli(args...), 1+g.chaos.IntN(4)
		eventually(g.t, "the cutover to get under way", func() bool { return strings.Count(doomed.output(), "step:") >= steps || doomed.hasExited() })
		<-time.After(time.Duration(g.chaos.IntN(60)) * time.Millisecond) // a random point within the step
		if g.kills++; g.chaos.IntN(2) == 0 {
			g.running.kill()
			doomed.kill()
			g.running, g.kills = g.bridge(), g.kills+1
		}
		doomed.kill()
	}
	g.cli(args...).expect(0)
	if mayRepeat {
		s.allowed += int(g.sent.Load()) + 1 - before
	}
}

func (g *saga) moveConsumer(s *service) {
	s.task.halt()
	g.cutover(s, "drain", false)
	s.consumer = onTarget
	g.restart(s)
	g.flow()
	g.cutover(s, "moved", true)
	g.flow()
}

func (g *saga) moveConsumers() {
	for _, s := range g.services {
		g.moveConsumer(s)
	}
	back := g.services[1]
	back.task.halt()
	g.cutover(back, "mirror", true)
	back.consumer = onRabbitMQ
	g.restart(back)
	g.flow()
	g.moveConsumer(back)
}

func (g *saga) moveProducers() {
	g.cli("status", "--ready", "saga").expect(0)
	g.placeOrdersOn(onTarget)
	for _, s := range g.services {
		s.publisher = onTarget
		g.restart(s)
		g.flow()
	}
}

func TestTheOrderSagaMigrates(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		producersFirst bool
		seed           uint64 // of the kills; 0 for none
	}{{false, 0}, {true, 0}, {false, 1}, {true, 2}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			g := &saga{world: newWorldOn(t, privateNode(t)), services: []*service{
				{queue: "payments", emits: "payment.taken"}, {queue: "shipping", emits: "shipment.sent"}, {queue: "orders"},
			}}
			if c.seed != 0 {
				g.chaos = rand.New(rand.NewPCG(c.seed, 0))
			}
			g.importSaga()
			g.world.source, g.rules = fmt.Sprint("prefetch = ", sagaPrefetch), `exchange "saga" { return = true }`
			g.useExport()
			g.running = g.bridge()
			for _, s := range g.services {
				s.seen = map[string]bool{}
				g.restart(s)
			}
			g.placeOrdersOn(onRabbitMQ)
			g.flow()
			g.cli("status", "--ready", "off").expect(2, "is in mirror mode")

			if c.producersFirst {
				g.moveProducers()
			}
			if g.moveConsumers(); !c.producersFirst {
				g.moveProducers()
			}
			g.switchOff()
		})
	}
}

func (g *saga) switchOff() {
	t := g.t
	check(t, g.conn.Close())
	eventually(t, "leave to switch RabbitMQ off", func() bool {
		p := g.cli("status", "--ready", "off")
		<-p.exited
		return p.cmd.ProcessState.Success()
	})
	check(t, g.broker.Stop(t.Context()))
	g.switchedOff = true
	g.flow()
	g.source.halt()
	g.running.stop()

	sent := int(g.sent.Load())
	for _, s := range g.services {
		// A twin that is empty and stays so also shows that nothing loops.
		eventually(t, "every order at "+s.queue, func() bool { return s.handled() == sent && g.twinDepth(s.queue) == 0 })
		s.task.halt()
		t.Logf("%s: %d orders, %d duplicates", s.queue, sent, s.duplicates)
		if bound := s.allowed + 3*sagaPrefetch*g.kills; s.duplicates > bound {
			t.Errorf("%s had %d duplicates, and the bound is %d", s.queue, s.duplicates, bound)
		}
	}
}
