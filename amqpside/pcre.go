package amqpside

import (
	"fmt"
	"regexp"
	"strings"
)

// The tokens of a PCRE pattern, and of a character class in one.
const (
	quotedToken = `\\Q.*?(?:\\E|\z)`
	escapeToken = `\\(?:[xpP]\{[^}]*\}|g[0-9]+|g\{[0-9]+\}|x[[:xdigit:]]{1,2}|[0-9]+|[cpP].|k<\w+>|.)`
	classMember = quotedToken + `|` + escapeToken + `|\[:\^?[a-z<>]+:\]`
	classToken  = `\[\^?\]?(?:` + classMember + `|[^\]\\])*\]`
	groupToken  = `\(\?#[^)]*\)|\((?:\?P?<\w+>|\?)?`
	repeatToken = `(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})[+?]?`
)

var (
	patternTokens = regexp.MustCompile(`(?s)` + strings.Join([]string{quotedToken, escapeToken, classToken, groupToken, repeatToken, `.`}, "|"))
	classTokens   = regexp.MustCompile(`(?s)` + classMember + `|.`)
	isRepeat      = regexp.MustCompile(`^` + repeatToken + `$`).MatchString
)

// Erlang builds PCRE with the letters of Latin-1, so some bytes of a UTF-8 character count as
// letters, and all of them as [:ascii:].
const (
	upperBytes  = `A-Z\xc0-\xd6\xd8-\xde`
	lowerBytes  = `a-z\xaa\xb5\xba\xdf-\xf6\xf8-\xff`
	letterBytes = upperBytes + lowerBytes
	wordBytes   = letterBytes + `0-9_`
)

// byteSets holds the members of each escape and POSIX class that stands for several bytes.
var byteSets = map[string]string{
	`\d`: `0-9`, `\h`: `\t \xa0`, `\s`: `\t-\r `, `\v`: `\n-\r\x85`, `\w`: wordBytes,
	"[:alnum:]": letterBytes + `0-9`, "[:alpha:]": letterBytes, "[:ascii:]": `\x00-\xff`, "[:blank:]": `\t `,
	"[:cntrl:]": `\x00-\x1f\x7f-\x9f`, "[:digit:]": `0-9`, "[:graph:]": `!-~\xa0-\xff`, "[:lower:]": lowerBytes,
	"[:print:]": ` -~\xa0-\xff`, "[:punct:]": `!-/:-@\x5b-\x60{-~\xa0-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\xd7\xf7`,
	"[:space:]": `\t-\r `, "[:upper:]": upperBytes, "[:word:]": wordBytes, "[:xdigit:]": `0-9A-Fa-f`,
}

const (
	wordStart = `(?<![` + wordBytes + `])(?=[` + wordBytes + `])`
	wordEnd   = `(?<=[` + wordBytes + `])(?![` + wordBytes + `])`
)

// spelledOut holds the tokens outside a class that Go's matchers lack or read otherwise.
var spelledOut = map[string]string{
	`\K`: ``, // it moves the start of the match, and only whether there is one counts
	`\E`: ``,
	`\C`: `[\x00-\xff]`,
	`\N`: `[^\n]`,
	`\R`: `(?>\r\n|[\n-\r\x85])`,
	`\X`: `(?>\r\n|[\x00-\xff])`, // no other bytes join into one grapheme
	`\b`: `(?:` + wordStart + `|` + wordEnd + `)`,
	`\B`: `(?!` + wordStart + `|` + wordEnd + `)`,

	`[[:<:]]`: wordStart,
	`[[:>:]]`: wordEnd,
}

// fromPCRE rewrites a pattern of RabbitMQ's for Go's matchers. What it passes on
// unchanged, such as recursion, they either read alike or refuse.
func fromPCRE(pattern string) (string, error) {
	var out []string
	var groups []int // where each open group starts in out
	operand := 0     // where the operand of a repeat would start
	tokens := patternTokens.FindAllString(pattern, -1)
	for i, token := range tokens {
		switch {
		case strings.HasPrefix(token, "(?#"):
		case strings.HasPrefix(token, `\Q`):
			for _, literal := range quotedLiterals(token) {
				operand = len(out)
				out = append(out, literal)
			}
		case token[0] == '(':
			isCondition := i > 0 && tokens[i-1] == "(?"
			if token == "(" && !isCondition { // regexp2 numbers groups in PCRE's order only if all have names
				token = fmt.Sprintf("(?<_unnamed%d>", i)
			}
			groups = append(groups, len(out))
			out = append(out, token)
			operand = len(out)
		case token == ")" && len(groups) > 0:
			operand, groups = groups[len(groups)-1], groups[:len(groups)-1]
			out = append(out, token)
		case isRepeat(token) && len(token) > 1 && strings.HasSuffix(token, "+"): // possessive
			atomic := "(?>" + strings.Join(out[operand:], "") + strings.TrimSuffix(token, "+") + ")"
			out = append(out[:operand], atomic)
		default:
			atom, err := translateAtom(token)
			if err != nil {
				return "", err
			}
			operand = len(out)
			out = append(out, atom)
		}
	}
	return strings.Join(out, ""), nil
}

func translateAtom(token string) (string, error) {
	if text, ok := spelledOut[token]; ok {
		return text, nil
	}
	if members, ok := byteSet(token); ok {
		return "[" + members + "]", nil
	}
	switch {
	case token == `\g` || token == `\o`:
		return "", fmt.Errorf("%s is not supported", token)
	case strings.HasPrefix(token, `\g`):
		return `\k<` + strings.Trim(token, `\g{}`) + `>`, nil
	case token[0] == '[' && len(token) > 1:
		return translateClass(token), nil
	default:
		return token, nil
	}
}

func translateClass(class string) string {
	body, negated := strings.CutPrefix(class[1:len(class)-1], "^")
	var out strings.Builder
	if negated {
		out.WriteString("^")
	}
	afterSet := false
	for _, token := range classTokens.FindAllString(body, -1) {
		members, isSet := byteSet(token)
		switch {
		case isSet:
			out.WriteString(members)
		case strings.HasPrefix(token, `\Q`):
			out.WriteString(strings.Join(quotedLiterals(token), ""))
		case token == "[" || token == "]" || token == "-" && afterSet:
			out.WriteString(`\` + token)
		default:
			out.WriteString(token)
		}
		afterSet = isSet
	}
	return "[" + out.String() + "]"
}

// byteSet lists the members of a set such as \w or [:alpha:], or of its opposite.
func byteSet(token string) (members string, ok bool) {
	if members, ok := byteSets[token]; ok {
		return members, true
	}
	opposite, ok := byteSets[strings.ToLower(strings.Replace(token, "[:^", "[:", 1))]
	if !ok {
		return "", false
	}
	inOpposite := regexp.MustCompile("[" + opposite + "]")
	var others strings.Builder
	others.WriteString(`\x{100}`) // no byte, so that the list is never empty
	for b := range rune(256) {
		if !inOpposite.MatchString(string(b)) {
			others.WriteString(hexEscape(b))
		}
	}
	return others.String(), true
}

func quotedLiterals(token string) (literals []string) {
	for _, r := range strings.TrimSuffix(token[len(`\Q`):], `\E`) {
		literals = append(literals, hexEscape(r))
	}
	return literals
}

func hexEscape(b rune) string { return fmt.Sprintf(`\x%02x`, b) }
