package wire

import "slices"

// WithTo returns a copy of message whose to field is the address. A message
// without properties gains them.
func WithTo(message []byte, address string) ([]byte, error) {
	const toField = 2
	rest := message
	for len(rest) > 0 {
		section, after, err := cut(rest)
		if err != nil {
			return nil, err
		}
		if d := section.descriptor; d == descHeader || d == descDeliveryAnnotations || d == descMessageAnnotations {
			rest = after
			continue
		}
		if section.descriptor != descProperties {
			section, after = null, rest
		}
		b := beginComposite(slices.Clone(message[:len(message)-len(rest)]), descProperties)
		old := openCompound(section, &err)
		for i := 0; i <= toField || old.more(); i++ {
			field := []byte{codeNull}
			if before := old.rest; old.more() {
				old.next()
				field = before[:len(before)-len(old.rest)]
			}
			if i == toField {
				b.string(address)
			} else {
				b.add(append(b.buf, field...))
			}
		}
		return append(b.end(), after...), err
	}
	return message, nil
}
