package wire

import (
	"encoding/binary"
	"math"
)

// Role says which end of a link is speaking.
type Role bool

// The two ends of a link.
const (
	Sender   Role = false
	Receiver Role = true
)

// SendMode says whether a sender settles deliveries as it sends them.
type SendMode uint8

// The sender settle modes.
const (
	SendUnsettled SendMode = iota
	SendSettled
	SendMixed
)

// Attach starts a link.
type Attach struct {
	Name           string
	Handle         uint32
	Role           Role
	SendMode       SendMode
	SettleSecond   bool      // the receiver settles only after the sender has
	Source, Target *Terminus // nil in an answer refuses the link
	DeliveryCount  uint32    // where the sender starts counting
	MaxMessageSize uint64    // zero: any
}

func decodeAttach(f *fields) *Attach {
	a := &Attach{
		Name:         f.text(),
		Handle:       f.requiredUint(),
		Role:         Role(f.boolean()),
		SendMode:     SendMode(f.numberOr(uint64(SendMixed), uint64(SendMixed))),
		SettleSecond: f.numberOr(0, 1) == 1,
		Source:       decodeTerminus(f, descSource),
		Target:       decodeTerminus(f, descTarget),
	}
	f.skip(2) // link recovery
	a.DeliveryCount = f.uintOr(0)
	a.MaxMessageSize = f.numberOr(0, math.MaxUint64)
	return a
}

func (a *Attach) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descAttach)
	b.string(a.Name)
	b.uint(a.Handle)
	b.boolean(bool(a.Role))
	b.ubyte(uint8(a.SendMode))
	if a.SettleSecond {
		b.ubyte(1)
	} else {
		b.ubyte(0)
	}
	b.add(a.Source.appendTo(b.buf, descSource))
	b.add(a.Target.appendTo(b.buf, descTarget))
	b.nulls(2)
	b.uint(a.DeliveryCount)
	b.ulong(a.MaxMessageSize)
	return b.end()
}

// Terminus is a link's source or target.
type Terminus struct {
	Address      string // empty: null
	Durability   uint32
	ExpiryPolicy string
	Dynamic      bool
	Capabilities []string

	DistributionMode string   // sources only
	Selector         Selector // sources only; filters of other kinds are dropped

	Coordinator bool // targets only: the peer wants transactions
}

// Selector is a JMS selector filter. An empty Text means none.
type Selector struct {
	Key  string // the peer's name for the filter, which an answer must repeat
	Text string
}

func decodeTerminus(parent *fields, want descriptor) *Terminus {
	v := parent.next()
	switch {
	case v.isNull():
		return nil
	case v.descriptor == descCoordinator && want == descTarget:
		return &Terminus{Coordinator: true}
	case v.descriptor != want:
		parent.mismatch(v, "source or target")
	}
	f := openCompound(v, parent.err)
	t := &Terminus{Address: f.text(), Durability: f.uintOr(0), ExpiryPolicy: f.text()}
	f.skip(1) // timeout
	t.Dynamic = f.boolean()
	f.skip(1) // dynamic node properties
	if want == descSource {
		t.DistributionMode = f.text()
		t.Selector = decodeSelector(&f)
		f.skip(2) // outcomes
	}
	t.Capabilities = f.symbols()
	return t
}

func decodeSelector(source *fields) (s Selector) {
	for filters := openCompound(source.next(), source.err); filters.more(); {
		key, filter := filters.text(), filters.next()
		if text, _ := filter.text(); text != "" && filter.descriptor == descSelector {
			s = Selector{Key: key, Text: text}
		}
	}
	return s
}

func (t *Terminus) appendTo(buf []byte, d descriptor) []byte {
	if t == nil {
		return append(buf, codeNull)
	}
	if t.Coordinator {
		b := beginComposite(buf, descCoordinator)
		return b.end()
	}
	b := beginComposite(buf, d)
	b.orNull(b.string, t.Address)
	b.uint(t.Durability)
	b.orNull(b.symbol, t.ExpiryPolicy)
	b.nulls(1)
	b.boolean(t.Dynamic)
	b.nulls(1)
	if d == descSource {
		b.orNull(b.symbol, t.DistributionMode)
		b.add(t.Selector.appendTo(b.buf))
		b.nulls(2)
	}
	b.symbols(t.Capabilities)
	return b.end()
}

func (s Selector) appendTo(buf []byte) []byte {
	if s.Text == "" {
		return append(buf, codeNull)
	}
	filters := beginCompound(buf, codeMap32)
	filters.symbol(s.Key)
	filters.buf = binary.BigEndian.AppendUint64(append(filters.buf, codeDescribed, codeUlong), uint64(descSelector))
	filters.string(s.Text)
	return filters.end()
}

// Flow updates a session's windows and, if it has a Handle, a link's credit.
type Flow struct {
	NextIncomingID *uint32
	IncomingWindow uint32
	NextOutgoingID uint32
	OutgoingWindow uint32
	Handle         *uint32
	DeliveryCount  *uint32
	LinkCredit     *uint32
	Drain          bool
	Echo           bool
}

func decodeFlow(f *fields) *Flow {
	flow := &Flow{
		NextIncomingID: f.optionalUint(),
		IncomingWindow: f.requiredUint(),
		NextOutgoingID: f.requiredUint(),
		OutgoingWindow: f.requiredUint(),
		Handle:         f.optionalUint(),
		DeliveryCount:  f.optionalUint(),
		LinkCredit:     f.optionalUint(),
	}
	f.skip(1) // available
	flow.Drain = f.boolean()
	flow.Echo = f.boolean()
	return flow
}

func (f *Flow) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descFlow)
	b.optionalUint(f.NextIncomingID)
	b.uint(f.IncomingWindow)
	b.uint(f.NextOutgoingID)
	b.uint(f.OutgoingWindow)
	b.optionalUint(f.Handle)
	b.optionalUint(f.DeliveryCount)
	b.optionalUint(f.LinkCredit)
	b.nulls(1)
	b.boolean(f.Drain)
	b.boolean(f.Echo)
	return b.end()
}

// Detach ends a link.
type Detach struct {
	Handle uint32
	Closed bool
	Error  *Error
}

func (d *Detach) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descDetach)
	b.uint(d.Handle)
	b.boolean(d.Closed)
	b.add(d.Error.appendTo(b.buf))
	return b.end()
}
