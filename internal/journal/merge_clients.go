package journal

import (
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// keepWhatClientsRelyOn keeps the return path, the replies, the names that clients on the target
// use, and the extra keys to whose topics they may listen.
func (m *merge) keepWhatClientsRelyOn() {
	options := &m.inputs.Options
	options.Exchanges = map[string]mapper.ExchangeOptions{}
	cutOver, returns := len(m.last.CutOver()) > 0, false
	for _, x := range m.topology.Exchanges {
		o, set := m.configured.Exchanges[x.Name]
		stored := m.last.Options.Exchanges[x.Name]
		if stored.Return && (o.Return || !m.Prune) {
			o.Return, set, returns = true, true, true
		}
		if cutOver && !m.Prune && m.keepsItsType(x.Name) && lacksTapKeys(o, stored) {
			o, set = withTapKeysOf(o, stored), true
		}
		if set {
			options.Exchanges[x.Name] = o
		}
	}
	replies := m.last.Replies && (options.Replies || !m.EndReplies)
	options.Replies = options.Replies || replies
	if cutOver || returns || replies {
		options.Naming, m.inputs.SharesVPN = m.last.Options.Naming, m.last.SharesVPN
	}
}

// keepsItsType reports whether an exchange can still take the tap keys that it had.
func (m *merge) keepsItsType(exchange string) bool {
	was, _ := m.stored.Exchange(exchange)
	now, _ := m.topology.Exchange(exchange)
	return was.Type == now.Type
}

func withTapKeysOf(o, other mapper.ExchangeOptions) mapper.ExchangeOptions {
	if lacksTapKeys(o, other) {
		o.TapAll, o.TapKeys = other.TapAll, sortedSet(o.TapKeys, other.TapKeys)
	}
	return o
}

func lacksTapKeys(o, other mapper.ExchangeOptions) bool {
	lacks := func(key string) bool { return !slices.Contains(o.TapKeys, key) }
	return !o.TapAll && (other.TapAll || slices.ContainsFunc(other.TapKeys, lacks))
}
