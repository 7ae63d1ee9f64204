package mapper_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/testkit/topotest"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

const (
	markProperty   = "amqp_mark"
	returnedHeader = "x-topicbridge-returned"
)

var newOrders = topicside.Destination{Name: "orders/new"}

func ordersPlan(t testing.TB) *mapper.VhostPlan {
	t.Helper()
	return topotest.Plan(t, topotest.Parse(t, "topic orders; orders new -> billing"), mapper.VhostOptions{})
}

func targetMessage() *topicside.Message {
	properties := map[string]any{"tenant": "acme", "region": "eu", "attempt": int8(-3), "urgent": true, "weight": float32(0.1)}
	return &topicside.Message{Properties: properties, Body: []byte("hello")}
}

func returnedMessage(t *testing.T) *amqpside.Message {
	t.Helper()
	m := targetMessage()
	maps.Copy(m.Properties, map[string]any{
		"at": time.Unix(5, 999), "ratio": math.NaN(), "void": nil, "price": amqpside.Decimal{Scale: 2, Value: 5},
		"path": []any{"a", int16(1)}, "trace": amqpside.Table{"span": "s", "hop": uint8(2)},
		"BCC": []any{"audit"}, "x-delay": int32(500),
	})
	out, err := ordersPlan(t).ToRabbitMQ(newOrders, m)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func TestAMarkSurvivesWhatATargetMayChange(t *testing.T) {
	for _, c := range []struct {
		name   string
		set    map[string]any
		marked bool
	}{
		{"nothing", nil, true},
		{"an integer's width", map[string]any{"attempt": int64(-3)}, true},
		{"a float", map[string]any{"weight": 0.1}, true},
		{"a JMS property", map[string]any{"JMSXDeliveryCount": int32(2)}, true},
		{"one more property", map[string]any{"retry": int32(1)}, false},
		{"one more float", map[string]any{"retry": 1.5}, false},
		{"one more list", map[string]any{"retry": []any{}}, false},
		{"a string", map[string]any{"tenant": "other"}, false},
		{"an integer", map[string]any{"attempt": int8(3)}, false},
		{"a boolean", map[string]any{"urgent": false}, false},
		{"two values swapped", map[string]any{"tenant": "eu", "region": "acme"}, false},
	} {
		m := targetMessage()
		mapper.Mark(newOrders, m)
		maps.Copy(m.Properties, c.set)
		id, marked := mapper.MarkID(newOrders, m)
		if marked != c.marked || (id != "") != c.marked || mapper.IsMarked(newOrders, m) != c.marked {
			t.Errorf("%s: id %q, marked %t", c.name, id, marked)
		}
	}
}

func TestAMarkHoldsForOneDestinationAndBody(t *testing.T) {
	m := targetMessage()
	mapper.Mark(newOrders, m)
	for _, to := range []topicside.Destination{{Name: "orders/old"}, {Name: newOrders.Name, Queue: true}} {
		if mapper.IsMarked(to, m) {
			t.Errorf("it holds at %s", to)
		}
	}
	m.Body = []byte("goodbye")
	if mapper.IsMarked(newOrders, m) {
		t.Error("it holds for another body")
	}

	m.Structured = true
	mapper.Mark(newOrders, m)
	m.Body = []byte("the same map, in another order")
	if !mapper.IsMarked(newOrders, m) {
		t.Error("it depends on the encoding of a structured body")
	}
}

func TestAReturnedMarkSurvivesWhatRabbitMQChanges(t *testing.T) {
	for _, c := range []struct {
		name     string
		set      amqpside.Table
		returned bool
	}{
		{"nothing", nil, true},
		{"integer widths", amqpside.Table{"attempt": int64(-3), "path": []any{"a", int64(1)}}, true},
		{"bytes for strings", amqpside.Table{"tenant": []byte("acme"), "trace": amqpside.Table{"span": []byte("s"), "hop": int32(2)}}, true},
		{"whole seconds", amqpside.Table{"at": time.Unix(5, 0)}, true},
		{"a redelivery", amqpside.Table{"x-delivery-count": int64(1), "x-acquired-count": int64(1)}, true},
		{"interceptors", amqpside.Table{"timestamp_in_ms": int64(5000), "x-routed-by": "rabbit@one"}, true},
		{"a delay that is over", amqpside.Table{"x-delay": int32(-500)}, true},
		{"one more header", amqpside.Table{"retry": nil}, false},
		{"CC", amqpside.Table{"CC": []any{"audit"}}, false},
		{"an integer", amqpside.Table{"attempt": int8(4)}, false},
		{"a float", amqpside.Table{"weight": float32(0.2)}, false},
		{"a decimal", amqpside.Table{"price": amqpside.Decimal{Scale: 1, Value: 5}}, false},
		{"an array's order", amqpside.Table{"path": []any{int16(1), "a"}}, false},
		{"a nested value", amqpside.Table{"trace": amqpside.Table{"span": "s", "hop": uint8(3)}}, false},
		{"a dead letter", amqpside.Table{"x-death": []any{amqpside.Table{"queue": "billing", "count": int64(1)}}}, false},
	} {
		m := returnedMessage(t)
		delete(m.Headers, "BCC")
		maps.Copy(m.Headers, c.set)
		id, returned := mapper.ReturnedID(m)
		if returned != c.returned || (id != "") != c.returned {
			t.Errorf("%s: id %q, returned %t", c.name, id, returned)
		}
	}
}

func TestAReturnedMarkHoldsForOneDestinationAndBody(t *testing.T) {
	for name, change := range map[string]func(*amqpside.Message){
		"exchange": func(m *amqpside.Message) { m.Exchange = "other" },
		"key":      func(m *amqpside.Message) { m.RoutingKey = "other" },
		"body":     func(m *amqpside.Message) { m.Body = nil },
	} {
		m := returnedMessage(t)
		change(m)
		if _, returned := mapper.ReturnedID(m); returned {
			t.Errorf("it holds for another %s", name)
		}
	}
}

func TestUnmarkMakesANewMessage(t *testing.T) {
	plan := ordersPlan(t)
	decider, err := mapper.NewDecider(plan, plan.Endpoints())
	if err != nil {
		t.Fatal(err)
	}
	m := returnedMessage(t)
	var decision mapper.Decision
	decider.Decide(&decision, m)
	if decision.Topic != "" || len(decision.Direct) != 0 {
		t.Errorf("a returned message goes back: %+v", decision)
	}
	mapper.Unmark(m)
	decider.Decide(&decision, m)
	if decision.Topic != newOrders.Name {
		t.Errorf("an unmarked message does not reach its topic: %+v", decision)
	}
	mapper.Unmark(&amqpside.Message{})
}

func TestEveryMarkHasItsOwnID(t *testing.T) {
	ids := make([]string, 100)
	var group sync.WaitGroup
	for i := 0; i < len(ids); i += 2 {
		group.Go(func() {
			m := targetMessage()
			for j := range 2 {
				mapper.Mark(newOrders, m)
				ids[i+j], _ = mapper.MarkID(newOrders, m)
			}
		})
	}
	group.Wait()
	for range 2 {
		id, _ := mapper.ReturnedID(returnedMessage(t))
		ids = append(ids, id)
	}
	slices.Sort(ids)
	if distinct := slices.Compact(slices.Clone(ids)); len(distinct) != len(ids) || ids[0] == "" {
		t.Errorf("ids: %q", ids)
	}
}

// Messages that carry these marks outlive an upgrade, so the values must never
// change. Those without an id are what release 560f1d8 wrote.
func TestStoredMarksAreRecognised(t *testing.T) {
	for _, c := range []struct {
		to       topicside.Destination
		mark, id string
	}{
		{newOrders, "b0d52ccc582e53ae", ""},
		{topicside.Destination{Name: "billing", Queue: true}, "9d7762996641aa97", ""},
		{newOrders, "2:0123456789abcdef-1:5ddcc1f93be7f5c3", "0123456789abcdef-1"},
	} {
		m := targetMessage()
		m.Properties[markProperty] = c.mark
		if id, marked := mapper.MarkID(c.to, m); id != c.id || !marked {
			t.Errorf("%s: id %q, marked %t", c.mark, id, marked)
		}
		m.Body = nil
		if mapper.IsMarked(c.to, m) {
			t.Errorf("%s holds for another body", c.mark)
		}
	}
	for mark, wantID := range map[string]string{"e510872d6ec3acdb": "", "2:0123456789abcdef-2:9475295386aa3bb2": "0123456789abcdef-2"} {
		m := returnedMessage(t)
		m.Headers[returnedHeader] = mark + " orders/new"
		if id, returned := mapper.ReturnedID(m); id != wantID || !returned {
			t.Errorf("%s: id %q, returned %t", mark, id, returned)
		}
		m.Headers["x-death"] = []any{amqpside.Table{"queue": "billing"}}
		if _, returned := mapper.ReturnedID(m); returned {
			t.Errorf("%s holds for a dead letter", mark)
		}
	}
}

func TestADamagedMarkIsNoMark(t *testing.T) {
	m := targetMessage()
	mapper.Mark(newOrders, m)
	whole, _ := m.Properties[markProperty].(string)
	digest := whole[strings.LastIndex(whole, ":")+1:]
	for _, mark := range []any{nil, int32(2), "", "2:", "2:id", "2:id:", "2::" + digest, "3:id:" + digest, digest, whole + ":"} {
		m.Properties[markProperty] = mark
		if mapper.IsMarked(newOrders, m) {
			t.Errorf("%#v holds", mark)
		}
	}
}

func BenchmarkMark(b *testing.B) {
	plan := ordersPlan(b)
	for name, headers := range map[string]amqpside.Table{"no headers": nil, "five headers": targetMessage().Properties} {
		m := plan.Convert(&amqpside.Message{Exchange: "orders", RoutingKey: "new", Headers: headers, Body: make([]byte, 1024)})
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mapper.Mark(newOrders, m)
			}
		})
	}
}
