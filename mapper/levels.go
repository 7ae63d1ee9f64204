package mapper

import (
	"net/url"
	"unicode/utf8"
)

// emptyWord is the level of a word with no characters, since no topic has an empty level.
const emptyWord = "%"

// DecodeLevel returns the word that a topic level stands for, or "" if the
// level is not well formed.
func DecodeLevel(level string) string {
	word, _ := url.PathUnescape(level)
	return word
}

// EncodeLevel returns the topic level that stands for a word of a routing key.
func EncodeLevel(word string) string {
	var buffer [64]byte
	level := appendLevel(buffer[:0], word)
	if string(level) == word { // as most are, which then need no memory
		return word
	}
	return string(level)
}

func appendLevel(level []byte, word string) []byte {
	if word == "" {
		return append(level, emptyWord...)
	}
	for i := 0; i < len(word); {
		c, size := word[i], 1
		if c >= utf8.RuneSelf {
			_, size = utf8.DecodeRuneInString(word[i:])
		}
		switch {
		case size > 1:
			level = append(level, word[i:i+size]...)
		case c < ' ' || c >= 0x7f || c == '%' || c == '/' || c == '*' || c == '>':
			level = appendEscape(level, c)
		default:
			level = append(level, c)
		}
		i += size
	}
	return level
}

func appendEscape(text []byte, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(text, '%', digits[c>>4], digits[c&15])
}
