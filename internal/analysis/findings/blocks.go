package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/hcltext"
	"github.com/topicbridge/topicbridge/mapper"
)

// block writes, on one line, the config that sets an attribute of whatever a label matches.
func block(kind, label, attribute string) string {
	return fmt.Sprintf("%s %s { %s }", kind, hcltext.Quote(label), attribute)
}

// namedBlock is block for one object, whatever its name.
func namedBlock(kind, name, attribute string) string {
	if hcltext.IsGlob(name) {
		return block(kind, name, attribute) + " (add literal = true)"
	}
	return block(kind, name, attribute)
}

// exchangeBlocks sets an attribute of the named exchanges, and of no others. Both lists are sorted.
func exchangeBlocks(names []string, all []mapper.ExchangePlan, attribute string) (blocks []string) {
	for len(names) > 0 {
		if prefix, count := globFor(names, all); count > 0 {
			blocks = append(blocks, block("exchange", prefix+"*", attribute))
			names = names[count:]
		} else {
			blocks = append(blocks, namedBlock("exchange", names[0], attribute))
			names = names[1:]
		}
	}
	return blocks
}

// globFrom is the number of names from which a glob reads better than they do.
const globFrom = 3

// globFor finds the prefix of as many of the first names as it can, and of no other exchange.
func globFor(names []string, all []mapper.ExchangePlan) (prefix string, count int) {
	first, _ := slices.BinarySearchFunc(all, names[0], func(x mapper.ExchangePlan, name string) int { return strings.Compare(x.Name, name) })
	starts := func(i int, with string) bool { return i >= 0 && i < len(all) && strings.HasPrefix(all[i].Name, with) }
	for n := 2; n <= len(names) && all[first+n-1].Name == names[n-1]; n++ {
		common := commonPrefix(names[0], names[n-1])
		if n >= globFrom && common != "" && !starts(first-1, common) && !starts(first+n, common) {
			prefix, count = common, n
		}
	}
	return prefix, count
}

// commonPrefix stops short of anything that a glob would not read as itself.
func commonPrefix(a, b string) string {
	for i, r := range a {
		if hcltext.IsGlob(string(r)) || !strings.HasPrefix(b[i:], string(r)) {
			return a[:i]
		}
	}
	return a
}

func promiseAttribute(words int) string { return fmt.Sprint("max_key_words = ", words) }
