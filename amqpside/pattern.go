package amqpside

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2"
)

// backtrackLimit stops a pathological pattern. RabbitMQ also counts a pattern
// that exhausts its matcher as not matching.
const backtrackLimit = 100 * time.Millisecond

// CompilePattern compiles the regular expression of a policy or a permission.
// Like RabbitMQ's, it is unanchored and may look ahead, as in `^(?!amq\.)`.
func CompilePattern(pattern string) (matches func(name string) bool, err error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear.MatchString, nil
	}
	backtracking, err := regexp2.Compile(pattern, regexp2.RE2)
	if err != nil {
		return nil, fmt.Errorf("cannot read the pattern %q: %w", pattern, err)
	}
	backtracking.MatchTimeout = backtrackLimit
	return func(name string) bool {
		matched, err := backtracking.MatchString(name)
		return matched && err == nil
	}, nil
}
