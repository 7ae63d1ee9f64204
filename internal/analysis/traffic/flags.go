package traffic

import (
	"slices"

	"github.com/topicbridge/topicbridge/internal/analysis/probe"
)

// Flags holds one Flag of each kind that was raised, in the order first seen.
type Flags []Flag

// Flag counts the messages that show one kind of problem.
type Flag struct {
	Kind
	Count   int         `json:"count"`
	Example probe.Probe `json:"example"`
}

// Kind is a kind of problem.
type Kind struct {
	Code    string `json:"code"`
	Meaning string `json:"meaning"`
}

// The kinds.
var (
	BCCMissed       = Kind{"bcc", `routed by a BCC key, which the tap cannot see, so the twin misses it; mode "drain" carries it`}
	BCCAlternate    = Kind{"bcc-alternate", "a BCC key kept it from the alternate exchange, but the bridge cannot see that and would give it to this twin"}
	DefaultExchange = Kind{"default-exchange", `published to the default exchange, which cannot be tapped, so the twin misses it; mode "drain" carries it`}
	KeyTooLong      = Kind{"key-too-long", "its topic would have too many bytes, so only the bridge can deliver it"}
	KeyTooDeep      = Kind{"key-too-deep", "its topic would have too many levels, so only the bridge can deliver it"}
	OverMaxKeyWords = Kind{"over-max-key-words", "its key has more words than max_key_words promises, so the proof does not cover it"}
	OffKeyTemplate  = Kind{"off-key-template", "it has a key of another form than the exchange's key template promises, so the proof does not cover it"}
	DriftExtra      = Kind{"drift-extra", "RabbitMQ routed it here, and the plan does not"}
	DriftMissing    = Kind{"drift-missing", "the plan routes it here, and RabbitMQ did not"}
	UnknownQueue    = Kind{"unknown-queue", "routed to a queue that the plan lacks"}
	UnknownExchange = Kind{"unknown-exchange", "published to an exchange that the plan lacks"}
)

// Raise counts one more message of that kind.
func (f *Flags) Raise(k Kind, example probe.Probe) {
	if i := f.index(k); i >= 0 {
		(*f)[i].Count++
	} else {
		*f = append(*f, Flag{Kind: k, Count: 1, Example: example})
	}
}

// Lower takes back up to n messages of that kind, and returns how many it took.
func (f *Flags) Lower(k Kind, n int) int {
	i := f.index(k)
	if i < 0 {
		return 0
	}
	n = min(n, (*f)[i].Count)
	(*f)[i].Count -= n
	if (*f)[i].Count == 0 {
		*f = slices.Delete(*f, i, i+1)
	}
	return n
}

func (f *Flags) index(k Kind) int {
	return slices.IndexFunc(*f, func(flag Flag) bool { return flag.Code == k.Code })
}
