package config

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

var (
	assignment  = regexp.MustCompile(`(?i)([\w-]+)"?\s*=|\b(pass\w*|secret|token)\b[ \t":]`)
	credentials = regexp.MustCompile(`(?://[^:/"\s]*:|"[^:/"\s]*:\b)(.*)@|//[^:/"\s]*:(\d*[^\d/"\s][^"\s]*)`)
	// harmless matches a truth value, and a call that says where a secret is rather than what.
	harmless = regexp.MustCompile(`^\s*(true|false|(\$\{)?(env|file)\("[^"]*"\))\s*\}?\s*$`)
	// wholeString matches a value that surely ends on its line.
	wholeString = regexp.MustCompile(`^\s*"[^"]*"\s*\}?\s*$`)
	// nextItem matches a line that starts an attribute or a block, or ends a block.
	nextItem = regexp.MustCompile(`^\s*([\w-]+\s*=\s*[^=\s]|[\w-]+\s+("[^"]*"\s*)*\{|\}\s*$)`)

	public = slices.DeleteFunc(attributesOf(reflect.TypeFor[fileBlock]()), func(name string) bool { return name == "password" })
)

// attributesOf lists the attributes of a block of the schema, and of the blocks within it.
func attributesOf(block reflect.Type) (names []string) {
	for block.Kind() != reflect.Struct { // an optional or a repeated block
		block = block.Elem()
	}
	for field := range block.Fields() {
		switch name, kind, _ := strings.Cut(field.Tag.Get("hcl"), ","); kind {
		case "block":
			names = append(names, attributesOf(field.Type)...)
		case "", "optional":
			names = append(names, name)
		}
	}
	return names
}

// isPublic reports whether the value of an attribute may be shown: the schema has it, or
// has one of which it is a slight misspelling. Any other, such as "pwd", may hold a secret.
func isPublic(attribute string) bool {
	const lettersPerSlip = 4
	return slices.ContainsFunc(public, func(name string) bool {
		return levenshtein.Distance(attribute, name, nil) <= len(attribute)/lettersPerSlip
	})
}

// maskSecrets stars out what may be a secret and keeps every byte offset. It
// works on text, because the file may not parse.
func maskSecrets(text []byte) []byte {
	masked := bytes.Clone(text)
	inSecret := false // a value may go on for several lines
	for line := range bytes.Lines(masked) {
		if inSecret && !nextItem.Match(line) {
			mask(line)
			continue
		}
		inSecret = maskLine(line)
	}
	return masked
}

// maskLine reports whether the line ends within an attribute that may hold a secret.
func maskLine(line []byte) bool {
	for _, at := range credentials.FindAllSubmatchIndex(line, -1) {
		mask(line[max(at[2], at[4]):max(at[3], at[5])])
	}
	for _, at := range assignment.FindAllSubmatchIndex(line, -1) {
		if at[2] >= 0 && string(line[at[2]:at[3]]) == "selector" {
			return false // the comparisons in it are no attributes
		}
		if at[2] < 0 || !isPublic(string(line[at[2]:at[3]])) {
			isWhole := harmless.Match(line[at[1]:]) || wholeString.Match(line[at[1]:])
			mask(line[at[1]:])
			return !isWhole
		}
	}
	return false
}

func mask(secret []byte) {
	if harmless.Match(secret) {
		return
	}
	for i, c := range secret {
		if c > ' ' {
			secret[i] = '*'
		}
	}
}
