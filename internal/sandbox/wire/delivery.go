package wire

// Transfer carries a message, or part of one.
type Transfer struct {
	Handle        uint32
	DeliveryID    *uint32 // may be nil after a message's first frame
	DeliveryTag   []byte
	MessageFormat uint32
	Settled       bool
	More          bool
	Aborted       bool
	Payload       []byte
}

func decodeTransfer(f *fields, payload []byte) *Transfer {
	t := &Transfer{
		Handle:        f.requiredUint(),
		DeliveryID:    f.optionalUint(),
		DeliveryTag:   f.binary(),
		MessageFormat: f.uintOr(0),
		Settled:       f.boolean(),
		More:          f.boolean(),
		Payload:       payload,
	}
	f.skip(3) // settle mode, state, resume
	t.Aborted = f.boolean()
	return t
}

func (t *Transfer) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descTransfer)
	b.uint(t.Handle)
	b.optionalUint(t.DeliveryID)
	b.binary(t.DeliveryTag)
	b.uint(t.MessageFormat)
	b.boolean(t.Settled)
	b.boolean(t.More)
	if t.Aborted {
		b.nulls(3)
		b.boolean(true)
	}
	return append(b.end(), t.Payload...)
}

// Outcome is how a delivery ended.
type Outcome uint8

// The outcomes. Undecided stands for no state and for every non-terminal one.
const (
	Undecided Outcome = 0
	Accepted          = Outcome(descAccepted)
	Rejected          = Outcome(descRejected)
	Released          = Outcome(descReleased)
	Modified          = Outcome(descModified)
)

// Disposition reports on the deliveries from First to Last, both included.
type Disposition struct {
	Role        Role
	First, Last uint32
	Settled     bool
	Outcome     Outcome
	Error       *Error // with Rejected
}

func decodeDisposition(f *fields) *Disposition {
	d := &Disposition{Role: Role(f.boolean()), First: f.requiredUint()}
	d.Last = f.uintOr(d.First)
	d.Settled = f.boolean()
	state := f.next()
	if descAccepted <= state.descriptor && state.descriptor <= descModified {
		d.Outcome = Outcome(state.descriptor)
	}
	if d.Outcome == Rejected {
		rejection := openCompound(state, f.err)
		d.Error = decodeError(&rejection)
	}
	return d
}

func (d *Disposition) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descDisposition)
	b.boolean(bool(d.Role))
	b.uint(d.First)
	b.uint(d.Last)
	b.boolean(d.Settled)
	if d.Outcome != Undecided {
		state := beginComposite(b.buf, descriptor(d.Outcome))
		if d.Outcome == Rejected {
			state.add(d.Error.appendTo(state.buf))
		}
		b.add(state.end())
	}
	return b.end()
}
