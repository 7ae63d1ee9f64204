package wire

// AddressKind is what an address names, numbered as the JMS annotations have it.
type AddressKind byte

// The kinds of address.
const (
	QueueAddress AddressKind = iota
	TopicAddress
	TemporaryQueueAddress
	TemporaryTopicAddress
)

const (
	toAnnotation      = "x-opt-jms-dest"
	replyToAnnotation = "x-opt-jms-reply-to"
)

// IsTopic reports whether the address is a topic, temporary or not.
func (k AddressKind) IsTopic() bool { return k == TopicAddress || k == TemporaryTopicAddress }

// Address is a destination as a JMS client reads it: a bare name, with its kind in an annotation.
type Address struct {
	Name string
	Kind AddressKind
}

// Readdress returns a copy of message with the given to and, unless that has no
// name, reply-to. A message gains the annotations and properties that it lacks.
func Readdress(message []byte, to, replyTo Address) ([]byte, error) {
	const room = 512 // for the addresses and their annotations
	out := make([]byte, 0, len(message)+room)
	annotations, properties := null, null
	for len(message) > 0 {
		section, rest, err := cut(message)
		if err != nil {
			return nil, err
		}
		switch section.descriptor {
		case descHeader, descDeliveryAnnotations:
			out = append(out, message[:len(message)-len(rest)]...)
		case descMessageAnnotations:
			annotations = section
		case descProperties:
			properties = section
		default:
			return appendAddressed(out, annotations, properties, to, replyTo, message)
		}
		message = rest
	}
	return appendAddressed(out, annotations, properties, to, replyTo, nil)
}

func appendAddressed(out []byte, annotations, properties value, to, replyTo Address, rest []byte) ([]byte, error) {
	var err error
	out = appendAnnotations(out, openCompound(annotations, &err), to, replyTo)
	out = appendProperties(out, openCompound(properties, &err), to, replyTo)
	return append(out, rest...), err
}

func appendAnnotations(buf []byte, old fields, to, replyTo Address) []byte {
	b := beginCompound(append(buf, codeDescribed, codeSmallUlong, byte(descMessageAnnotations)), codeMap32)
	for old.more() {
		key, encodedKey := old.nextEncoded()
		_, encodedValue := old.nextEncoded()
		if name, _ := key.text(); name != toAnnotation && name != replyToAnnotation {
			b.add(append(b.buf, encodedKey...))
			b.add(append(b.buf, encodedValue...))
		}
	}
	b.symbol(toAnnotation)
	b.add(append(b.buf, codeByte, byte(to.Kind)))
	if replyTo.Name != "" {
		b.symbol(replyToAnnotation)
		b.add(append(b.buf, codeByte, byte(replyTo.Kind)))
	}
	return b.end()
}

func appendProperties(buf []byte, old fields, to, replyTo Address) []byte {
	const toField, replyToField = 2, 4
	b := beginComposite(buf, descProperties)
	for i := 0; i <= toField || old.more(); i++ {
		_, encoded := old.nextEncoded()
		switch {
		case i == toField:
			b.string(to.Name)
		case i == replyToField && replyTo.Name != "":
			b.string(replyTo.Name)
		default:
			b.add(append(b.buf, encoded...))
		}
	}
	return b.end()
}
