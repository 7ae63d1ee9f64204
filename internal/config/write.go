package config

import (
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/hcltext"
)

// Block is a block to add to a config. It matches exactly the names that it is given.
type Block struct {
	kind, name string
	attributes []string
	blocks     []Block
}

// QueueBlock sets attributes of one queue, such as `mode = "drain"`.
func QueueBlock(queue string, attributes ...string) Block {
	return Block{kind: "queue", name: queue, attributes: withLiteral(attributes, queue)}
}

// ExchangeBlock sets attributes of one exchange.
func ExchangeBlock(exchange string, attributes ...string) Block {
	return Block{kind: "exchange", name: exchange, attributes: withLiteral(attributes, exchange)}
}

// ServiceBlock gives queues to a service.
func ServiceBlock(service string, queues []string) Block {
	quoted := hcltext.QuoteAll(queues)
	return Block{kind: "service", name: service, attributes: withLiteral([]string{"queues = [" + strings.Join(quoted, ", ") + "]"}, queues...)}
}

// VhostBlock holds other blocks. At the end of a file, they beat all that it has for the same objects.
func VhostBlock(vhost string, blocks []Block) Block {
	return Block{kind: "vhost", name: vhost, attributes: withLiteral(nil, vhost), blocks: blocks}
}

func withLiteral(attributes []string, names ...string) []string {
	if slices.ContainsFunc(names, hcltext.IsGlob) {
		return append([]string{"literal = true"}, attributes...)
	}
	return attributes
}

// Lines writes the block. They hold only characters that a terminal shows as they are.
func (b Block) Lines() []string {
	head := b.kind + " " + hcltext.Quote(b.name) + " {"
	if len(b.attributes) == 1 && len(b.blocks) == 0 {
		return []string{head + " " + b.attributes[0] + " }"}
	}
	body := slices.Clone(b.attributes)
	for _, inner := range b.blocks {
		body = append(body, inner.Lines()...)
	}
	lines := []string{head}
	for _, line := range body {
		lines = append(lines, "  "+line)
	}
	return append(lines, "}")
}
