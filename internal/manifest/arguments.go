package manifest

import (
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/topicbridge/topicbridge/amqpside"
)

// oldBooleans are booleans to kubectl and Helm, which read YAML 1.1, and strings to kustomize.
var oldBooleans = strings.Fields("y Y yes Yes YES n N no No NO on On ON off Off OFF")

func isOldBoolean(node *yaml.Node) bool {
	return node.Style == 0 && slices.Contains(oldBooleans, node.Value)
}

// table reads arguments or a policy's definition, with the types that reach RabbitMQ.
// A headers binding on 1 does not match "1", so a value whose type is uncertain is a fault.
func (m *mapping) table(name string) amqpside.Table { return m.open(name).asTable() }

func (m *mapping) asTable() amqpside.Table {
	table := amqpside.Table{}
	for _, name := range m.names() {
		field := m.entries[name]
		if isOldBoolean(field.key) || field.key.ShortTag() != "!!str" {
			m.fail(name, "is a name that YAML may not read as a string: put it in quotes")
		}
		m.checkRendered(field.key)
		table[name] = m.argument(name, field.value)
	}
	return table
}

// argument gives one of the types of an [amqpside.Table].
func (m *mapping) argument(name string, node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!map":
		return newMapping(node, m.path+name+".", m.reading).asTable()
	case "!!seq":
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = m.argument(name, resolve(item))
		}
		return items
	case "!!str":
		if isOldBoolean(node) {
			m.fail(name, "is %s, which kubectl reads as a boolean and kustomize as a string: write true or false, or put it in quotes", node.Value)
		}
		m.checkRendered(node)
		return node.Value
	case "!!bool":
		var value bool
		if node.Decode(&value) != nil {
			m.fail(name, "must be true or false")
		}
		return value
	case "!!int", "!!float":
		return m.numberArgument(name, node)
	case "!!null":
		m.fail(name, `has no value: give it one, such as "", or remove it`)
	case "!!timestamp":
		m.fail(name, "is a date, which kubectl keeps and kustomize rewrites: put it in quotes")
	default:
		m.fail(name, "has a YAML tag that is not read")
	}
	return nil
}

// numberArgument follows the operator, which holds every number as a float64 and
// writes a whole one without a point: 1.0 reaches RabbitMQ as the integer 1.
func (m *mapping) numberArgument(name string, node *yaml.Node) any {
	const largestExact = 1<<53 - 1
	var number float64
	if node.Decode(&number) != nil || math.IsNaN(number) || math.Abs(number) > largestExact {
		m.fail(name, "is a number that the operator cannot pass on exactly")
		return nil
	}
	if number == math.Trunc(number) {
		return int64(number)
	}
	return number
}
