package live

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/probe"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// promisedKeys reshapes a probe to its exchange's key template, in each way that changes
// only what stood for a wildcard. It so stays aimed at its binding.
func (s *subject) promisedKeys(o origin) (fitted []origin) {
	x := s.plan.Exchange(o.exchange)
	if x == nil || x.Layout.Key == nil {
		return nil
	}
	words := amqpside.Words(o.key)
	span := 1 + len(x.Layout.Key) - len(words)
	for at, word := range words {
		if word != stranger || span < 0 {
			continue
		}
		key := slices.Concat(words[:at], slices.Repeat([]string{stranger}, span), words[at+1:])
		for i, promised := range x.Layout.Key {
			if promised.Name == "" && key[i] == stranger {
				key[i] = promised.Text
			}
		}
		fitted = append(fitted, origin{o.exchange, strings.Join(key, "."), o.headers})
	}
	return fitted
}

// awkwardValues are of each type that a header can have, or could pose as another value or as none.
var awkwardValues = []any{
	nil, true, int8(1), int64(-1), float32(0.5), 1.0, []byte("\xff"), time.Unix(1_700_000_000, 0),
	amqpside.Decimal{Scale: 1, Value: 10}, []any{stranger}, amqpside.Table{stranger: stranger},
	"", "1", "=1", "true", mapper.AbsentHeader, "a/b", "*", ">", "%", "_", "é", strings.Repeat("z", topicside.MaxTopicBytes),
}

// headerLevelProbes varies the headers that templates make levels. Each gets every awkward
// value once, and each value that a probe gives it is also sent in other types.
func (s *subject) headerLevelProbes(aimed []probe.Probe) (varied []origin) {
	type place struct{ exchange, header, value string }
	tried := map[place]bool{}
	for _, p := range aimed {
		x := s.plan.Exchange(p.Exchange)
		if !x.KeepsPromise(p.RoutingKey) {
			continue
		}
		for _, level := range x.Layout.Levels {
			if level.Kind != mapper.HeaderLevel {
				continue
			}
			vary := func(once place, values []any) {
				if tried[once] {
					return
				}
				tried[once] = true
				for _, other := range values {
					headers := amqpside.Table{}
					maps.Copy(headers, p.Headers)
					headers[level.Text] = other
					varied = append(varied, origin{p.Exchange, p.RoutingKey, headers})
				}
			}
			vary(place{x.Name, level.Text, ""}, awkwardValues)
			if value, present := p.Headers[level.Text]; present {
				vary(place{x.Name, level.Text, mapper.EncodeHeader(value)}, lookalikes(value))
			}
		}
	}
	return varied
}

// lookalikes returns the value in other types, whether RabbitMQ takes those for equal or not.
func lookalikes(value any) []any {
	switch v := value.(type) {
	case string:
		return []any{[]byte(v)}
	case int64:
		if v < math.MinInt32 || v > math.MaxInt32 {
			return []any{float64(v)}
		}
		return []any{int32(v), float64(v)}
	case float64:
		return []any{float32(v), int64(v)}
	default:
		return nil
	}
}
