package wire

import (
	"maps"
	"math"
	"slices"
	"time"
)

// SASLMechanisms offers ways to log in.
type SASLMechanisms struct {
	Mechanisms []string
}

func (m *SASLMechanisms) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descSASLMechanisms)
	b.symbols(m.Mechanisms)
	return b.end()
}

// SASLInit picks a mechanism and gives the credentials.
type SASLInit struct {
	Mechanism string
	Response  []byte
}

func (i *SASLInit) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descSASLInit)
	b.symbol(i.Mechanism)
	b.binary(i.Response)
	return b.end()
}

// SASLOutcome ends the login.
type SASLOutcome struct {
	Failed bool
}

func (o *SASLOutcome) appendTo(buf []byte) []byte {
	const ok, badCredentials = 0, 1
	b := beginComposite(buf, descSASLOutcome)
	if o.Failed {
		b.ubyte(badCredentials)
	} else {
		b.ubyte(ok)
	}
	return b.end()
}

// Open starts a connection.
type Open struct {
	ContainerID  string
	MaxFrameSize uint32
	ChannelMax   uint16
	IdleTimeout  time.Duration     // zero: none
	Capabilities []string          // those offered
	Properties   map[string]string // decoding drops values of other types
}

func decodeOpen(f *fields) *Open {
	o := &Open{ContainerID: f.text(), Properties: map[string]string{}}
	f.skip(1) // hostname
	o.MaxFrameSize = f.uintOr(math.MaxUint32)
	o.ChannelMax = uint16(f.numberOr(math.MaxUint16, math.MaxUint16))
	o.IdleTimeout = time.Duration(f.uintOr(0)) * time.Millisecond
	f.skip(2) // locales
	o.Capabilities = f.symbols()
	f.skip(1) // desired capabilities
	for properties := openCompound(f.next(), f.err); properties.more(); {
		key := properties.text()
		if s, ok := properties.next().text(); ok {
			o.Properties[key] = s
		}
	}
	return o
}

func (o *Open) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descOpen)
	b.string(o.ContainerID)
	b.nulls(1)
	b.uint(o.MaxFrameSize)
	b.ushort(o.ChannelMax)
	b.uint(uint32(o.IdleTimeout.Milliseconds()))
	b.nulls(2)
	b.symbols(o.Capabilities)
	b.nulls(1)
	properties := beginCompound(b.buf, codeMap32)
	for _, key := range slices.Sorted(maps.Keys(o.Properties)) {
		properties.symbol(key)
		properties.string(o.Properties[key])
	}
	b.add(properties.end())
	return b.end()
}

// Close ends a connection.
type Close struct {
	Error *Error
}

func (c *Close) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descClose)
	b.add(c.Error.appendTo(b.buf))
	return b.end()
}

// Begin starts a session.
type Begin struct {
	RemoteChannel  *uint16 // set in an answer
	NextOutgoingID uint32
	IncomingWindow uint32
	OutgoingWindow uint32
}

func decodeBegin(f *fields) *Begin {
	b := &Begin{}
	if channel, ok := f.number(math.MaxUint16); ok {
		b.RemoteChannel = new(uint16(channel))
	}
	b.NextOutgoingID = f.requiredUint()
	b.IncomingWindow = f.requiredUint()
	b.OutgoingWindow = f.requiredUint()
	return b
}

func (s *Begin) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descBegin)
	if s.RemoteChannel == nil {
		b.nulls(1)
	} else {
		b.ushort(*s.RemoteChannel)
	}
	b.uint(s.NextOutgoingID)
	b.uint(s.IncomingWindow)
	b.uint(s.OutgoingWindow)
	return b.end()
}

// End ends a session.
type End struct {
	Error *Error
}

func (e *End) appendTo(buf []byte) []byte {
	b := beginComposite(buf, descEnd)
	b.add(e.Error.appendTo(b.buf))
	return b.end()
}
