package mapper

import (
	"net/url"
	"strings"

	"github.com/topicbridge/topicbridge/selector"
	"github.com/topicbridge/topicbridge/topicside"
)

// Application properties that start with bridgePrefix are the bridge's own. A
// header that does travels under its alias alone, so it can pose as nothing.
const (
	bridgePrefix = "amqp_"
	aliasPrefix  = bridgePrefix + "h_"
)

// selectorName returns the property by which a selector reads a header: the
// header's own name if that is a safe identifier, or else an alias. What a
// broker takes for a letter beyond ASCII is unknown.
func selectorName(header string) string {
	if isASCII(header) && selector.IsIdentifier(header) && !strings.HasPrefix(header, bridgePrefix) && !topicside.IsFieldName(header) {
		return header
	}
	alias := make([]byte, 0, 64) // enough for most, and so on the stack
	alias = append(alias, aliasPrefix...)
	for _, c := range []byte(header) {
		switch {
		case isAlphanumeric(c):
			alias = append(alias, c)
		case c == '_':
			alias = append(alias, "__"...)
		default:
			alias = appendEscape(alias, c)
			alias[len(alias)-3] = '_'
		}
	}
	return string(alias)
}

var aliasEscapes = strings.NewReplacer("__", "_", "_", "%")

// HeaderName returns the header that an application property stands for. It
// reports false for the properties that the bridge adds.
func HeaderName(property string) (header string, ok bool) {
	escaped, isAlias := strings.CutPrefix(property, aliasPrefix)
	if !isAlias {
		return property, !strings.HasPrefix(property, bridgePrefix)
	}
	header, err := url.PathUnescape(aliasEscapes.Replace(escaped))
	return header, err == nil && selectorName(header) == property
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
