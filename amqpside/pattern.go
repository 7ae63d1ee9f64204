package amqpside

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
	"github.com/dlclark/regexp2/syntax"
)

// backtrackLimit stops a pathological pattern. RabbitMQ also counts a pattern
// that exhausts its matcher as not matching.
const backtrackLimit = 100 * time.Millisecond

// CompilePattern compiles the regular expression of a policy or a permission.
// Like RabbitMQ's, it is unanchored, may look ahead, as in `^(?!amq\.)`, and matches bytes.
func CompilePattern(pattern string) (matches func(name string) bool, err error) {
	translated, err := fromPCRE(bytesAsRunes(pattern))
	if err != nil {
		return nil, fmt.Errorf("cannot read the pattern %q: %w", pattern, err)
	}
	if linear, err := regexp.Compile(translated); err == nil {
		return func(name string) bool { return linear.MatchString(bytesAsRunes(name)) }, nil
	}
	backtracking, err := regexp2.Compile(translated, regexp2.RE2)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		fault.Expr = pattern // the user never saw its translation
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the pattern %q: %w", pattern, err)
	}
	backtracking.MatchTimeout = backtrackLimit
	return func(name string) bool {
		matched, err := backtracking.MatchString(bytesAsRunes(name))
		return matched && err == nil
	}, nil
}

// bytesAsRunes makes each byte a character of its own, since Go's matchers take characters.
func bytesAsRunes(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	runes := make([]rune, len(text))
	for i := range len(text) {
		runes[i] = rune(text[i])
	}
	return string(runes)
}
