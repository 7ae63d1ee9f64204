// Package hcltext writes names into config that users are given to paste.
package hcltext

import (
	"fmt"
	"strings"
	"unicode"
)

// IsGlob reports whether a label needs literal = true to be taken for a plain name.
func IsGlob(label string) bool { return strings.ContainsAny(label, "*?") }

// Quote writes a string that HCL reads back unchanged. hclwrite would normalise its Unicode.
func Quote(text string) string {
	var quoted strings.Builder
	for i, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case r > 0xffff && !unicode.IsGraphic(r):
			fmt.Fprintf(&quoted, `\U%08x`, r)
		case !unicode.IsGraphic(r) || r == unicode.ReplacementChar:
			fmt.Fprintf(&quoted, `\u%04x`, r)
		case (r == '$' || r == '%') && strings.HasPrefix(text[i+1:], "{"):
			quoted.WriteString(string(r) + string(r))
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// QuoteAll quotes each name.
func QuoteAll(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Quote(name)
	}
	return quoted
}
