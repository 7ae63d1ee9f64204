package amqpside

import (
	"slices"
	"strings"
)

// maxHashes is how many "#" RabbitMQ 4.3 takes in a new binding of a topic exchange.
const maxHashes = 2

// BindableKey returns a binding key that matches what key does on the exchange, and
// reports whether RabbitMQ 4.3 takes it. A key that it takes already stays as it is.
func (e Exchange) BindableKey(key string) (equal string, ok bool) {
	if e.RoutesAs() != Topic || strings.Count(key, "#") <= maxHashes || countHashes(Words(key)) <= maxHashes {
		return key, true
	}
	// Among wildcards in a row, one "#" takes whatever several would.
	var words []string
	afterHash := false
	for _, word := range Words(key) {
		if word != "#" || !afterHash {
			words = append(words, word)
		}
		afterHash = word == "#" || afterHash && word == "*"
	}
	if countHashes(words) > maxHashes {
		return key, false
	}
	return strings.Join(words, "."), true
}

func countHashes(words []string) int {
	return len(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word != "#" }))
}
