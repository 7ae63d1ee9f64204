package amqpside_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicbridge/topicbridge/amqpside"
)

// The answers are those of re:run in Erlang/OTP 27, which RabbitMQ calls.
var patternCases = []struct{ pattern, matching, other string }{
	{`^\w++$`, "jobs", "a.b"},
	{`^a*+.$`, "aab", "aaa"},
	{`^(?:a|b){1,2}+.$`, "abb", "ab"},
	{`^[a+]?+\++$`, "a++", "+"},
	{`^line\h1`, "line 1", "lineh1"},
	{`^a[\H]\V$`, "abc", "a c"},
	{`jo\Kbs`, "jobs", "joKbs"},
	{`^..$`, "é", "éé"},
	{`^.$`, "e", "é"},
	{`^é+$`, "é", "éé"},
	{`^\xc3\xa9$`, "é", "Ã©"},
	{`^\w+$`, "õ", "é"},
	{`^a\b`, "a.b", "aé"},
	{`^\Qa.b\E+(?!x)`, "a.bb", "axb"},
	{`^[\w-.]+$`, "a-b.c", "a/b"},
	{`^[]a[]+$`, "[a]", "b"},
	{`^[[:^digit:]]\N(?#note)$`, "a1", "1a"},
	{`(?i)^(?<first>a)\1$`, "aA", "ab"},
	{`^(a)\g1\g{1}0$`, "aaa0", "aa0"},
	{`^(?<first>a)(b)\1$`, "aba", "abb"},
	{`^(a)?(?(1)b|c)$`, "ab", "ac"},
	{`^\X\X$`, "é", "e"},
	{`[[:<:]]jobs[[:>:]]`, "a.jobs.b", "a.jobs2"},
	{`a\B`, "ab", "a.b"},
	{`^(?!amq\.)`, "jobs", "amq.gen"},
}

func TestPatternsMatchAsOnRabbitMQ(t *testing.T) {
	for _, c := range patternCases {
		matches, err := amqpside.CompilePattern(c.pattern)
		if err != nil {
			t.Error(err)
		} else if !matches(c.matching) || matches(c.other) {
			t.Errorf("%s: %q gives %t and %q gives %t", c.pattern, c.matching, matches(c.matching), c.other, matches(c.other))
		}
	}
}

func TestPatternsThatCannotBeFollowedAreRefused(t *testing.T) {
	for _, pattern := range []string{`^(a(?1)?b)$`, `(a)\g{-1}`, `\o{101}`, `(*UTF8)a`, `(?|a|b)`, `(\w`, `(++)`, `[a`} {
		if _, err := amqpside.CompilePattern(pattern); err == nil || !strings.Contains(err.Error(), fmt.Sprintf("%q", pattern)) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}
