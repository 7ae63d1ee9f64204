package wire

import "math"

// descriptor is the numeric name of a described type.
type descriptor uint64

const (
	descOpen        descriptor = 0x10
	descBegin       descriptor = 0x11
	descAttach      descriptor = 0x12
	descFlow        descriptor = 0x13
	descTransfer    descriptor = 0x14
	descDisposition descriptor = 0x15
	descDetach      descriptor = 0x16
	descEnd         descriptor = 0x17
	descClose       descriptor = 0x18
	descError       descriptor = 0x1d
	descAccepted    descriptor = 0x24
	descRejected    descriptor = 0x25
	descReleased    descriptor = 0x26
	descModified    descriptor = 0x27
	descSource      descriptor = 0x28
	descTarget      descriptor = 0x29
	descCoordinator descriptor = 0x30

	descSASLMechanisms descriptor = 0x40
	descSASLInit       descriptor = 0x41
	descSASLOutcome    descriptor = 0x44

	descHeader                descriptor = 0x70
	descDeliveryAnnotations   descriptor = 0x71
	descMessageAnnotations    descriptor = 0x72
	descProperties            descriptor = 0x73
	descApplicationProperties descriptor = 0x74
	descData                  descriptor = 0x75
	descSequence              descriptor = 0x76
	descValue                 descriptor = 0x77
	descFooter                descriptor = 0x78

	descSelector descriptor = 0x0000468C_00000004

	undescribed descriptor = math.MaxUint64
	descUnknown descriptor = math.MaxUint64 - 1
)

const selectorFilterName = "apache.org:selector-filter:string"

// A peer may name any type by symbol instead of by number.
var symbolicDescriptors = map[string]descriptor{
	"amqp:open:list":                  descOpen,
	"amqp:begin:list":                 descBegin,
	"amqp:attach:list":                descAttach,
	"amqp:flow:list":                  descFlow,
	"amqp:transfer:list":              descTransfer,
	"amqp:disposition:list":           descDisposition,
	"amqp:detach:list":                descDetach,
	"amqp:end:list":                   descEnd,
	"amqp:close:list":                 descClose,
	"amqp:error:list":                 descError,
	"amqp:accepted:list":              descAccepted,
	"amqp:rejected:list":              descRejected,
	"amqp:released:list":              descReleased,
	"amqp:modified:list":              descModified,
	"amqp:source:list":                descSource,
	"amqp:target:list":                descTarget,
	"amqp:coordinator:list":           descCoordinator,
	"amqp:sasl-mechanisms:list":       descSASLMechanisms,
	"amqp:sasl-init:list":             descSASLInit,
	"amqp:sasl-outcome:list":          descSASLOutcome,
	"amqp:header:list":                descHeader,
	"amqp:delivery-annotations:map":   descDeliveryAnnotations,
	"amqp:message-annotations:map":    descMessageAnnotations,
	"amqp:properties:list":            descProperties,
	"amqp:application-properties:map": descApplicationProperties,
	"amqp:data:binary":                descData,
	"amqp:amqp-sequence:list":         descSequence,
	"amqp:amqp-value:*":               descValue,
	"amqp:footer:map":                 descFooter,
	selectorFilterName:                descSelector,
}

func descriptorOf(name value) descriptor {
	if n, ok := name.unsigned(); ok {
		return min(descriptor(n), descUnknown)
	}
	if symbol, ok := name.text(); ok {
		if d, known := symbolicDescriptors[symbol]; known {
			return d
		}
	}
	return descUnknown
}
