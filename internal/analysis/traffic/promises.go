package traffic

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// KeyPromise counts the messages to an exchange that were held against a key template.
type KeyPromise struct {
	Exchange string `json:"exchange"`
	Key      string `json:"key"`
	Messages int    `json:"messages"`
	Broken   int    `json:"broken"`
	// Example is a key that broke it.
	Example string `json:"example"`
}

// SumKeyPromises sorts the counts, and joins those of one exchange and template.
func SumKeyPromises(promises []KeyPromise) []KeyPromise {
	compare := func(a, b KeyPromise) int {
		return cmp.Or(cmp.Compare(a.Exchange, b.Exchange), cmp.Compare(a.Key, b.Key))
	}
	return sum(promises, compare, func(to *KeyPromise, p KeyPromise) {
		if to.Broken == 0 {
			to.Example = p.Example
		}
		to.Messages += p.Messages
		to.Broken += p.Broken
	})
}

// KeyEvidence is what audits show of an exchange's key template, whichever they ran with.
type KeyEvidence struct {
	// Broken is at least how many messages broke it, and Example the key of one.
	Broken  int
	Example string
	// Unchecked counts the messages that may have lacked one of its fixed words unnoticed.
	Unchecked int
}

// JudgeKeys holds what was seen against the exchange's key template. The lengths are v.KnownKeyLengths.
func (v *Vhost) JudgeKeys(x *mapper.ExchangePlan, lengths []KeyLength) (e KeyEvidence) {
	seen := 0
	for _, length := range lengths {
		if length.Exchange != x.Name {
			continue
		}
		seen += length.Messages
		switch {
		case length.Words != len(x.Layout.Key):
			e.Broken, e.Example = e.Broken+length.Messages, length.Example
		case !x.FitsKeyTemplate(length.Example):
			e.Broken, e.Example = e.Broken+1, length.Example
		}
	}
	for _, promise := range v.KeyPromises {
		if promise.Exchange != x.Name || promise.Key != x.KeyTemplate {
			continue
		}
		seen -= promise.Messages
		if promise.Broken > e.Broken {
			e.Broken, e.Example = promise.Broken, promise.Example
		}
	}
	if slices.ContainsFunc(x.Layout.Key, func(word mapper.KeyWord) bool { return word.Name == "" }) {
		e.Unchecked = max(seen, 0)
	}
	return e
}
