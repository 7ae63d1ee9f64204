package reconcile

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
)

// paused is a window with no traffic at its ends.
func paused(routed, taken int64) *window {
	end := func(published, took int64) edge {
		twins := tallies{"q": {Taken: 500 + took}}
		return edge{before: twins, after: maps.Clone(twins), stock: stock{
			counters: counters{"q": {Published: 70 + published, Measured: true}, tapQueue: {}},
			depths:   map[string]tap.Depth{tapQueue: {Consumers: 1}}, prefetch: 5,
		}}
	}
	return &window{earlier: end(0, 0).stock, opening: end(0, 0), closing: end(routed, taken), resetQueues: map[string]bool{}, resetTwins: map[string]bool{}}
}

func TestVerdictsByCounters(t *testing.T) {
	const overflow = "topicbridge.overflow.q"
	type change func(*window, *subject)
	moved := func(_ *window, s *subject) { s.Mode, s.stage = mapper.Moved, journal.Moved }
	deadLetters := func(_ *window, s *subject) { s.deadLetters = byExchange }
	selects := func(_ *window, s *subject) { s.SelectorBy, s.Selector = mapper.ByConsumer, "a = 1" }
	atEnd := func(queue string, depth tap.Depth) change {
		return func(w *window, _ *subject) { w.closing.depths[queue] = depth }
	}
	inFlight := func(lastAcknowledged int64) change {
		return func(w *window, _ *subject) {
			w.closing.counters[tapQueue] = management.Counters{Published: 102, Acknowledged: 100, Unacknowledged: 2}
			w.closing.previous, w.closing.ago = counters{tapQueue: {Acknowledged: 100 - lastAcknowledged}}, samplingPeriod
		}
	}
	legacyAtEnd := func(c management.Counters, more ...change) change {
		return func(w *window, s *subject) {
			c.Published = w.closing.counters["q"].Published
			w.closing.counters["q"] = c
			for _, change := range more {
				change(w, s)
			}
		}
	}
	stream := func(_ *window, s *subject) { s.stream = true }
	lagging := func(w *window, _ *subject) {
		w.opening.history = map[string][]management.Sample{"q": {{Count: 70}, {Count: 68}}}
	}
	twinAtEnd := func(twin string, tally target.Tally) change {
		return func(w *window, _ *subject) { w.closing.after[twin] = tally }
	}
	for name, c := range map[string]struct {
		routed, taken int64
		change        change
		want          Verdict
		difference    int64
		reason        string
	}{
		"equal":                {10, 10, nil, Exact, 0, ""},
		"silent":               {0, 0, nil, NoTraffic, 0, ""},
		"one lost":             {10, 9, nil, Missing, 1, ""},
		"one more":             {10, 11, nil, Extra, 1, ""},
		"only the twin":        {0, 3, nil, Extra, 3, ""},
		"in the tap":           {10, 4, atEnd(tapQueue, tap.Depth{Ready: 6}), Behind, 6, "topicbridge.tap held 6"},
		"lost beyond it":       {10, 1, atEnd(tapQueue, tap.Depth{Ready: 6}), Missing, 3, ""},
		"in a full window":     {10, 0, atEnd(tapQueue, tap.Depth{Ready: 5, Consumers: 1}), Behind, 10, ""},
		"held by the bridge":   {10, 8, inFlight(0), Behind, 2, "tap held 2"},
		"others in flight":     {10, 8, inFlight(50), Missing, 2, ""},
		"parked":               {10, 9, atEnd(parkedQueue, tap.Depth{Ready: 1}), Behind, 1, "parked held 1 more"},
		"waiting, no more":     {0, 0, atEnd(overflow, tap.Depth{Ready: 2}), Behind, 2, "overflow.q held 2"},
		"an old backlog":       {10, 10, func(w *window, _ *subject) { w.opening.depths[tapQueue] = tap.Depth{Ready: 10} }, CannotTell, 0, "longer"},
		"a replay":             {0, 4, func(w *window, _ *subject) { w.opening.depths[parkedQueue] = tap.Depth{Ready: 4} }, NoTraffic, 0, ""},
		"uncounted":            {10, 14, func(w *window, _ *subject) { w.closing.counters[tapQueue] = management.Counters{Acknowledged: 4} }, CannotTell, 0, "AMQP 1.0"},
		"dead letters":         {10, 10, deadLetters, CannotTell, 0, "dead letters"},
		"too few even so":      {10, 9, deadLetters, Missing, 1, ""},
		"no dead letters":      {0, 0, deadLetters, NoTraffic, 0, ""},
		"a selector":           {10, 10, selects, CannotTell, 0, "selector"},
		"all left out":         {0, 10, selects, NoTraffic, 0, "selector"},
		"dead messages":        {10, 10, twinAtEnd("other", target.Tally{Taken: 1, DeadMessageQueue: "q"}), CannotTell, 0, "dead message queue"},
		"no counter":           {0, 0, twinAtEnd("q", target.Tally{Taken: target.Unknown}), CannotTell, 0, "spooledMsgCount"},
		"a covered reset":      {10, 4, twinAtEnd("q", target.Tally{Taken: 504, Depth: 10}), CannotTell, 0, "reset"},
		"moved, and more":      {10, 12, moved, CannotTell, 0, "producers on the target"},
		"moved, and fewer":     {10, 8, moved, Missing, 2, ""},
		"producers moved":      {0, 12, moved, NoTraffic, 0, "producers on the target"},
		"bound again":          {10, 10, func(_ *window, s *subject) { s.rebound = true }, CannotTell, 0, "twice"},
		"a wait queue":         {10, 0, func(_ *window, s *subject) { s.waits = true }, CannotTell, 0, "wait queue"},
		"a queue that went":    {0, 0, func(w *window, _ *subject) { delete(w.closing.counters, "q") }, CannotTell, 0, "no such queue"},
		"a twin that went":     {0, 0, func(w *window, _ *subject) { delete(w.closing.after, "q") }, CannotTell, 0, "deleted"},
		"filled, uncounted":    {0, 0, legacyAtEnd(management.Counters{Messages: 1}), CannotTell, 0, "does not count"},
		"delivered, uncounted": {0, 0, legacyAtEnd(management.Counters{Delivered: 1}), CannotTell, 0, "does not count"},
		"filled with more":     {10, 10, legacyAtEnd(management.Counters{Messages: 11}), CannotTell, 0, "does not count"},
		"more consumed":        {10, 10, legacyAtEnd(management.Counters{Acknowledged: 11}), CannotTell, 0, "does not count"},
		"redelivered":          {10, 10, legacyAtEnd(management.Counters{Delivered: 30, Acknowledged: 10}), Exact, 0, ""},
		"a stream read twice":  {10, 10, legacyAtEnd(management.Counters{Messages: 10, Acknowledged: 20}, stream), Exact, 0, ""},
		"a depth that lagged":  {10, 10, legacyAtEnd(management.Counters{Messages: 12}, lagging), Exact, 0, ""},
		"just before":          {0, 0, func(w *window, _ *subject) { w.earlier.counters["q"] = management.Counters{Published: 60} }, NoTraffic, 0, "10 messages just before"},
		"still to come back":   {10, 13, func(w *window, _ *subject) { w.returnQueue, w.closing.after["r"] = "r", target.Tally{Depth: 3} }, CannotTell, 0, "return queue"},
		"came back late":       {13, 10, func(w *window, _ *subject) { w.returnQueue, w.opening.after["r"] = "r", target.Tally{Depth: 3} }, CannotTell, 0, "return queue"},
	} {
		w, it := paused(c.routed, c.taken), mirrored()
		if c.change != nil {
			c.change(w, it)
		}
		if q := w.judge(it); q.Verdict != c.want || q.Difference != c.difference || !strings.Contains(strings.Join(q.Reasons, "\n"), c.reason) {
			t.Errorf("%s: %s by %d, because %q", name, q.Verdict, q.Difference, q.Reasons)
		}
	}
}

func TestResetsShowEvenWhenTrafficHasPassedTheOldValue(t *testing.T) {
	later := func(published int64, history ...int64) edge {
		e := edge{stock: stock{counters: counters{"q": {Published: published}}}, history: map[string][]management.Sample{}}
		for i, count := range history {
			e.history["q"] = append(e.history["q"], management.Sample{At: epoch.Add(time.Duration(i) * time.Second), Count: count})
		}
		return e
	}
	for _, c := range []struct {
		edge
		reset bool
	}{{later(9, 0, 5, 9), false}, {later(5, 5, 5), false}, {later(4), true}, {later(9, 0, 0, 9), true}, {later(5, 0, 0, 5), true}} {
		if got := resetQueues(counters{"q": {Published: 5}}, epoch, c.edge); len(got) > 0 != c.reset {
			t.Errorf("%v, %v: reset %q", c.counters, c.history, got)
		}
	}
	for now, reset := range map[target.Tally]bool{
		{Taken: 5, Newest: 50}: false, {Taken: 6, Newest: 51}: false, {Taken: 4, Newest: 60}: true, {Taken: 5, Newest: 60}: true, {Taken: 9, Newest: 9}: true,
	} {
		if got := resetTwins(tallies{"q": {Taken: 5, Newest: 50}}, tallies{"q": now}); len(got) > 0 != reset {
			t.Errorf("%+v: reset %q", now, got)
		}
	}
}

func TestWhereDeadLettersCanGo(t *testing.T) {
	const definitions = `{"exchanges":[
		{"name":"x","type":"topic"},{"name":"next","type":"fanout"},{"name":"spare","type":"fanout"},
		{"name":"dlx","type":"direct","arguments":{"alternate-exchange":"spare"}}],
	"queues":[
		{"name":"keyed","arguments":{"x-dead-letter-exchange":"x","x-dead-letter-routing-key":"dead.one"}},
		{"name":"unkeyed"},
		{"name":"naming","arguments":{"x-dead-letter-exchange":"","x-dead-letter-routing-key":"named"}},
		{"name":"own","arguments":{"x-dead-letter-exchange":""}},
		{"name":"named"},{"name":"own.key"},{"name":"matched"},{"name":"unmatched"},{"name":"beyond"},{"name":"any"},{"name":"alternate"}],
	"policies":[{"name":"p","pattern":"^unkeyed$","apply-to":"queues","definition":{"dead-letter-exchange":"dlx"}}],
	"bindings":[
		{"source":"x","destination":"matched","destination_type":"queue","routing_key":"dead.*"},
		{"source":"x","destination":"unmatched","destination_type":"queue","routing_key":"live.*"},
		{"source":"x","destination":"own","destination_type":"queue","routing_key":"own.*"},
		{"source":"x","destination":"next","destination_type":"exchange","routing_key":"#"},
		{"source":"next","destination":"beyond","destination_type":"queue","routing_key":""},
		{"source":"dlx","destination":"any","destination_type":"queue","routing_key":"k"},
		{"source":"spare","destination":"alternate","destination_type":"queue","routing_key":""}]}`
	topology, err := amqpside.ReadDefinitions(strings.NewReader(definitions), "/")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := mapper.NewPlan(topology, mapper.Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]deadLetterWay{"matched": byExchange, "beyond": byExchange, "any": byExchange, "alternate": byExchange, "named": byName, "own.key": byName}
	if got := deadLetterWays(plan.Vhosts[0]); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestATracedMatchNeedsTheTwinsOwnCount(t *testing.T) {
	first := target.Tally{Taken: 50, Newest: 50, Depth: 5}
	for name, c := range map[string]struct {
		alike      int64
		last       target.Tally
		want       Verdict
		difference int64
	}{
		"all taken":         {0, target.Tally{Taken: 60, Newest: 60}, Exact, 0},
		"traffic around it": {0, target.Tally{Taken: 64, Newest: 64}, Exact, 0},
		"all discarded":     {0, first, Missing, 10},
		"one discarded":     {0, target.Tally{Taken: 59, Newest: 59}, Missing, 1},
		"some look alike":   {1, target.Tally{Taken: 59, Newest: 59}, Exact, 0},
		"a reset":           {0, target.Tally{Taken: 3, Newest: 60}, CannotTell, 0},
		"a covered reset":   {0, target.Tally{Taken: 52, Newest: 60, Depth: 15}, CannotTell, 0},
		"no counter":        {0, target.Tally{Taken: target.Unknown}, CannotTell, 0},
	} {
		traced := Queue{Verdict: Exact, Routed: new(int64(10)), Tolerance: c.alike}
		if q := confirm(traced, first, c.last); q.Verdict != c.want || q.Difference != c.difference {
			t.Errorf("%s: %s by %d, because %q", name, q.Verdict, q.Difference, q.Reasons)
		}
	}
}

// Each script has events before, in and after the window. A capital letter is a message that RabbitMQ
// routed, and the small one its arrival at the twin. After "!" that is as a dead letter, after "+" from a producer on the target.
func TestVerdictsByTrace(t *testing.T) {
	moved := func(s *subject, _ stocks) { s.Mode = mapper.Moved }
	deadLetters := func(s *subject, _ stocks) { s.deadLetters = byExchange }
	for _, c := range []struct {
		script string
		change func(*subject, stocks)
		want   Verdict
		named  string
	}{
		{"||", nil, NoTraffic, ""},
		{"|A a B|b", nil, Exact, ""},
		{"Z|z A a|Y", nil, Exact, ""},
		{"a|A|", nil, Exact, ""},
		{"|A B b b|", nil, Missing, "A B"},
		{"|A a|a", nil, Extra, "A"},
		{"|A A A a a|", nil, Missing, "A"},
		{"A a|A|", nil, CannotTell, ""},
		{"A a|A A a B b|", nil, WithinTolerance, ""},
		{"|a|", nil, Extra, "A"},
		{"|a|", func(_ *subject, s stocks) { s.opening.depths[tapQueue] = tap.Depth{Ready: 1} }, NoTraffic, ""},
		{"|A|", func(_ *subject, s stocks) { s.closing.depths[tapQueue] = tap.Depth{Ready: 1} }, Behind, "A"},
		{"|A a +b|", nil, Extra, "B"},
		{"|A a +b|", moved, Exact, ""},
		{"|A a +a|", moved, Extra, "A"},
		{"|+a A|", nil, Exact, ""},
		{"|A a|", deadLetters, Exact, ""},
		{"|A a !a|", deadLetters, CannotTell, ""},
		{"|A !b|", deadLetters, Missing, "A"},
	} {
		compared := &comparison{entries: map[fingerprint]*entry{}}
		for now, events := range strings.Split(c.script, "|") {
			for event := range strings.FieldsSeq(events) {
				letter := event[len(event)-1:]
				m := &amqpside.Message{Properties: amqpside.Properties{MessageID: strings.ToUpper(letter)}}
				e := compared.entry(fingerprintOf(m), m, epoch)
				if letter == m.MessageID {
					compared.routed(e, phase(now))
				} else {
					compared.taken(e, map[byte]origin{'!': asDeadLetter, '+': fromTarget}[event[0]], phase(now))
				}
			}
		}
		it, s := mirrored(), paused(0, 0).stocks()
		if c.change != nil {
			c.change(it, s)
		}
		q := compared.judge(it, s, Backlog{})
		var named []string
		for _, m := range q.Messages {
			named = append(named, m.MessageID)
		}
		if q.Verdict != c.want || strings.Join(named, " ") != c.named {
			t.Errorf("%q: %s, naming %q, because %q", c.script, q.Verdict, named, q.Reasons)
		}
	}
}
