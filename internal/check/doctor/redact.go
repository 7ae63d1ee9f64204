package doctor

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
)

const (
	mask = "****"
	// A report is meant to be attached to another.
	mostReplies = 20
	mostBytes   = 2000
)

type login struct{ username, password string }

// What is a secret by its place, whoever's it is.
var (
	secretField    = regexp.MustCompile(`(?i)("[\w-]*(?:password|passphrase|secret|hash|token|credential|privatekey)[\w-]*"\s*:\s*")(?:[^"\\]|\\.)*`)
	urlCredentials = regexp.MustCompile(`(://?)[^/\s"@:]*:[^\s"]*@`) // one that is taken for a path loses a slash
	httpLogin      = regexp.MustCompile(`\b(Basic|Bearer) [\w+/.~-]{12,}=*`)
)

// redactor takes secrets out of what the brokers have said, which may quote what they were sent.
type redactor struct {
	// known matches the logins' passwords in each form that they travel in. It is nil if there are none.
	known *regexp.Regexp
}

// newRedactor leaves a password that is also a username or one of the names:
// masking that name wherever it stands would only give the password away.
func newRedactor(logins []login, names []string) redactor {
	for _, l := range logins {
		names = append(names, l.username)
	}
	var forms []string
	for _, l := range logins {
		if l.password == "" {
			continue
		}
		pair, sasl := l.username+":"+l.password, "\x00"+l.username+"\x00"+l.password
		forms = append(forms, pair, encode(pair), encode(sasl))
		if !slices.Contains(names, l.password) {
			forms = append(forms, spellings(l.password)...)
		}
	}
	if len(forms) == 0 {
		return redactor{}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	forms = slices.Compact(forms)
	for i, form := range forms {
		forms[i] = patternFor(form)
	}
	return redactor{regexp.MustCompile(strings.Join(forms, "|"))}
}

func encode(text string) string { return base64.RawStdEncoding.EncodeToString([]byte(text)) }

func spellings(password string) []string {
	unquoted := func(text string) string { return text[1 : len(text)-1] }
	inJSON, _ := json.Marshal(password) // a string always encodes
	return []string{
		password, encode(password), url.QueryEscape(password), url.PathEscape(password),
		unquoted(strconv.Quote(password)), unquoted(string(inJSON)),
	}
}

var shortWord = regexp.MustCompile(`^\w{1,7}$`)

// patternFor spares the longer words that a very short password is part of.
func patternFor(secret string) string {
	if shortWord.MatchString(secret) {
		return `\b` + secret + `\b`
	}
	return regexp.QuoteMeta(strings.ToValidUTF8(secret, "\uFFFD"))
}

// withoutKnown is enough for our own words, whose examples only look like secrets.
func (r redactor) withoutKnown(text string) string {
	if r.known == nil {
		return text
	}
	return r.known.ReplaceAllLiteralString(text, mask)
}

func (r redactor) redact(text string) string {
	text = secretField.ReplaceAllString(r.withoutKnown(text), "${1}"+mask)
	text = urlCredentials.ReplaceAllString(text, "${1}"+mask+"@")
	return httpLogin.ReplaceAllString(text, "${1} "+mask)
}

// bounded cuts only after redacting, since half of a secret would not be found.
func (r redactor) bounded(text string) string {
	// Of a huge text only the start is searched, less an end that may hold such a half.
	const searched, unsafeEnd = 8 * mostBytes, 2 * mostBytes
	whole := len(text)
	text = r.redact(text[:min(whole, searched)])
	if whole > searched {
		text = text[:max(len(text)-unsafeEnd, 0)]
	} else if len(text) <= mostBytes {
		return text
	}
	return fmt.Sprintf("%s… (of %d bytes)", strings.ToValidUTF8(text[:min(len(text), mostBytes)], ""), whole)
}

// clean returns the check without secrets, and with its last replies, which tell how it ended.
func (r redactor) clean(c checkup.Check) checkup.Check {
	c.Observed, c.Consequence, c.Fix = r.bounded(c.Observed), r.withoutKnown(c.Consequence), r.withoutKnown(c.Fix)
	c.Notes = slices.Clone(c.Notes)
	for i, note := range c.Notes {
		c.Notes[i] = r.bounded(note)
	}
	dropped := max(len(c.Replies)-mostReplies, 0)
	c.Replies, c.RepliesLeftOut = slices.Clone(c.Replies[dropped:]), c.RepliesLeftOut+dropped
	for i, reply := range c.Replies {
		c.Replies[i] = checkup.Reply{Request: r.bounded(reply.Request), Answer: r.bounded(reply.Answer)}
	}
	return c
}
