package term

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/topicbridge/topicbridge/internal/shell"
)

var plainWord = regexp.MustCompile(`^[\w./:@+,-]+$`)

// ShellWord writes text as one word for a POSIX shell, in characters that Clean leaves alone.
func ShellWord(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case Clean(text) == text:
		return shell.Quote(text)
	}
	var escaped strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&escaped, `\%03o`, b)
	}
	return "$'" + escaped.String() + "'"
}
