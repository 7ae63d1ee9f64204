package main

// story is one message of the demo. Its point, which is unique, doubles as its body.
type story struct {
	exchange, key string
	point         string
}

var stories = []story{
	{"news", "america.canada", "matches both america.# and *.canada"},
	{"news", "america", "# also matches no words, which > alone does not"},
	{"news", "america.us/mexico", "a slash inside a word is escaped, so it adds no level"},
	{"news", "europe.paris.urgent", "the leading # of #.urgent is spelled out as subscriptions"},
	{"news", "a.b.c.d.e.f.g.h.urgent", "too long for those, so the bridge sends it to the queue by name"},
	{"news", "asia.japan", "matches nothing, so the bridge never sees it"},
	{"desks", "markets", "one direct key, two queues"},
	{"desks", "weather", "no desk takes it, so the alternate exchange does"},
	{"bulletins", "any.key", "a fanout ignores the key, and so does its topic"},
}

// A last message goes to every queue. The bridge keeps order, so a queue that has delivered it
// has nothing more to come, and a copy too many shows as surely as one too few.
const (
	endExchange = "end-of-demo"
	endBody     = "end of demo"
)

// deliveries lists, for each message body, the queues it was read from: once per copy.
type deliveries map[string][]string

// collect records the bodies that next returns for a queue, up to the last message.
func (d deliveries) collect(queue string, next func() ([]byte, error)) error {
	for {
		body, err := next()
		if err != nil {
			return err
		}
		if string(body) == endBody {
			return nil
		}
		d[string(body)] = append(d[string(body)], queue)
	}
}
