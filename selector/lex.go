package selector

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// SyntaxError is a fault in a selector.
type SyntaxError struct {
	Position int // of the character, counting from 1
	Problem  string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("position %d: %s", e.Position, e.Problem) }

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	tokenIdentifier
	tokenSymbol // an operator, a bracket, a comma or a keyword in capitals
	tokenString
	tokenNumber
)

type token struct {
	kind   tokenKind
	text   string
	offset int
}

var (
	keywords = []string{"AND", "BETWEEN", "ESCAPE", "FALSE", "IN", "IS", "LIKE", "NOT", "NULL", "OR", "TRUE"}
	symbols  = []string{"<>", "<=", ">=", "=", "<", ">", "+", "-", "*", "/", "(", ")", ","}
	// Numbers are written as in Java.
	numberSyntax = regexp.MustCompile(`^(?i:0x[0-9a-f]+l?|\d+l|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?[fd]?)`)
)

// IsIdentifier reports whether a selector can name a property so.
func IsIdentifier(name string) bool {
	return name != "" && identifierLength(name) == len(name) && keyword(name) == ""
}

func keyword(word string) string {
	// The lengths keep letters that fold to ASCII, such as the Kelvin sign, out.
	if i := slices.IndexFunc(keywords, func(k string) bool { return len(k) == len(word) && strings.EqualFold(k, word) }); i >= 0 {
		return keywords[i]
	}
	return ""
}

func identifierLength(text string) int {
	for i, r := range text {
		starts := r == '_' || r == '$' || unicode.IsLetter(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Sc, unicode.Pc, unicode.Nl)
		if !starts && (i == 0 || !unicode.IsDigit(r) && !unicode.IsMark(r)) {
			return i
		}
	}
	return len(text)
}

// advance reads the next token.
func (p *parser) advance() {
	rest := strings.TrimLeft(p.text[p.end:], " \t\f\r\n")
	p.token = token{offset: len(p.text) - len(rest)}
	length := 0
	switch word := rest[:identifierLength(rest)]; {
	case rest == "":
	case keyword(word) != "":
		p.token.kind, p.token.text, length = tokenSymbol, keyword(word), len(word)
	case word != "":
		p.token.kind, p.token.text, length = tokenIdentifier, word, len(word)
	case rest[0] == '\'':
		p.token.kind = tokenString
		p.token.text, length = p.stringLiteral(rest)
	case numberSyntax.MatchString(rest):
		p.token.kind, p.token.text = tokenNumber, numberSyntax.FindString(rest)
		length = len(p.token.text)
		if identifierLength(rest[length:]) > 0 {
			p.failAt(p.token.offset, "malformed number")
		}
	default:
		p.token.kind, p.token.text = tokenSymbol, p.symbol(rest)
		length = len(p.token.text)
	}
	p.end = p.token.offset + length
}

func (p *parser) symbol(rest string) string {
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return symbol
		}
	}
	r, _ := utf8.DecodeRuneInString(rest)
	hint := map[rune]string{'"': "; strings go in single quotes", '!': "; inequality is <>", '.': "; names cannot hold a dot"}[r]
	p.failAt(p.token.offset, "unexpected %q%s", r, hint)
	return ""
}

func (p *parser) stringLiteral(rest string) (value string, length int) {
	for i := 1; i < len(rest); i++ {
		if strings.HasPrefix(rest[i:], "''") {
			i++
		} else if rest[i] == '\'' {
			return strings.ReplaceAll(rest[1:i], "''", "'"), i + 1
		}
	}
	p.failAt(p.token.offset, "the string is not closed")
	return "", 0
}

// number takes the sign with the digits, since the lowest integer has no
// positive counterpart.
func (p *parser) number(sign string) Literal {
	text := strings.ToLower(p.token.text)
	var value any
	var err error
	switch {
	case strings.HasPrefix(text, "0x") || !strings.ContainsAny(text, ".efd"):
		value, err = strconv.ParseInt(sign+strings.TrimSuffix(text, "l"), 0, 64)
	case strings.HasSuffix(text, "f"):
		value, err = strconv.ParseFloat(sign+strings.TrimSuffix(text, "f"), 32)
	default:
		value, err = strconv.ParseFloat(sign+strings.TrimSuffix(text, "d"), 64)
	}
	if err != nil {
		p.failAt(p.token.offset, "the number is malformed or out of range")
	}
	p.advance()
	return Literal{value}
}
