package traffic

import (
	"cmp"
	"slices"
)

// Add makes r the sum of two audits, as if one had followed the other.
func (r *Report) Add(other *Report) {
	for _, v := range other.Vhosts {
		if own := r.Vhost(v.Name); own != nil {
			own.add(v)
		} else {
			r.Vhosts = append(r.Vhosts, v)
		}
	}
}

func (v *Vhost) add(other Vhost) {
	v.Messages += other.Messages
	v.TracesMissed = v.TracesMissed || other.TracesMissed
	v.Flags = v.Flags.plus(other.Flags)
	v.Queues = sum(slices.Concat(v.Queues, other.Queues), func(a, b Queue) int { return cmp.Compare(a.Name, b.Name) }, (*Queue).add)
	v.KeyLengths = SumKeyLengths(slices.Concat(v.KeyLengths, other.KeyLengths))
	v.KeyPromises = SumKeyPromises(slices.Concat(v.KeyPromises, other.KeyPromises))
	// Seconds turns the clients' counts into rates, so an older audit adds to neither.
	v.Seconds += other.Seconds
	if v.Clients == nil && other.Clients == nil {
		return
	}
	a, b := v.Clients.orUnobserved(), other.Clients.orUnobserved()
	v.Clients = &Clients{slices.Concat(a.Publishes, b.Publishes), slices.Concat(a.Calls, b.Calls), slices.Concat(a.Answers, b.Answers), slices.Concat(a.Gaps, b.Gaps)}
	v.Clients.Sum()
}

func (c *Clients) orUnobserved() *Clients {
	return cmp.Or(c, &Clients{Gaps: []string{"one of the audits is from a release that did not record clients"}})
}

func (q *Queue) add(other Queue) {
	q.Messages += other.Messages
	q.Subscribed += other.Subscribed
	q.ByName += other.ByName
	q.Flags = q.Flags.plus(other.Flags)
	q.IfMirrored = q.IfMirrored.plus(other.IfMirrored)
}

func (f Flags) plus(other Flags) Flags {
	byCode := func(a, b Flag) int { return cmp.Compare(a.Code, b.Code) }
	return sum(slices.Concat(f, other), byCode, func(to *Flag, flag Flag) {
		to.Count += flag.Count
		if len(flag.Example.RoutingKey) > len(to.Example.RoutingKey) { // the longer breaks a limit sooner
			to.Example = flag.Example
		}
	})
}

// SumKeyLengths sorts the counts, and joins those of one exchange and length.
func SumKeyLengths(lengths []KeyLength) []KeyLength {
	compare := func(a, b KeyLength) int {
		return cmp.Or(cmp.Compare(a.Exchange, b.Exchange), cmp.Compare(a.Words, b.Words))
	}
	return sum(lengths, compare, func(to *KeyLength, l KeyLength) { to.Messages += l.Messages })
}

// Sum sorts each list, and joins its rows that differ only in their counts. It leaves no list nil.
func (c *Clients) Sum() {
	c.Publishes = sum(c.Publishes, func(a, b Publish) int {
		return cmp.Or(a.Client.compare(b.Client), cmp.Compare(a.Exchange, b.Exchange))
	}, func(to *Publish, p Publish) {
		to.Messages += p.Messages
		to.Temporary += p.Temporary
		to.Queues = append(to.Queues, p.Queues...)
	})
	for i, p := range c.Publishes {
		c.Publishes[i].Queues = sum(p.Queues, func(a, b Reach) int { return cmp.Compare(a.Queue, b.Queue) }, func(to *Reach, r Reach) { to.Messages += r.Messages })
	}
	c.Calls = sum(c.Calls, func(a, b Call) int {
		return cmp.Or(a.Caller.compare(b.Caller), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Exchange, b.Exchange), cmp.Compare(a.Style, b.Style), cmp.Compare(a.ReplyQueue, b.ReplyQueue))
	}, func(to *Call, call Call) { to.Requests += call.Requests })
	c.Answers = sum(c.Answers, func(a, b Answer) int {
		return cmp.Or(a.Server.compare(b.Server), a.Caller.compare(b.Caller), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Style, b.Style))
	}, func(to *Answer, a Answer) { to.Replies += a.Replies })
	c.Gaps = sum(c.Gaps, cmp.Compare, func(*string, string) {})
}

func (c Client) compare(other Client) int {
	order := cmp.Or(cmp.Compare(c.Label(), other.Label()), cmp.Compare(c.User, other.User), cmp.Compare(c.Name, other.Name), cmp.Compare(c.Library, other.Library))
	switch {
	case order != 0 || c.Described == other.Described:
		return order
	case c.Described:
		return -1
	default:
		return 1
	}
}

// sum sorts the rows, and adds up those that compare as equal.
func sum[T any](rows []T, compare func(a, b T) int, add func(to *T, row T)) []T {
	sums := []T{}
	for _, row := range slices.SortedStableFunc(slices.Values(rows), compare) {
		if last := len(sums) - 1; last >= 0 && compare(sums[last], row) == 0 {
			add(&sums[last], row)
		} else {
			sums = append(sums, row)
		}
	}
	return sums
}
