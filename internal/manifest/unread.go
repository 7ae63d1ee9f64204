package manifest

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// The signs that an object which is not read bears on the topology.
var (
	operatorField    = regexp.MustCompile(`rabbitmqClusterReference`)
	loadsDefinitions = regexp.MustCompile(`(?m)^[^#\n]*(load_definitions|definitions\.local\.path|definitions?\.json)`)
	defaultQueueType = regexp.MustCompile(`(?m)^\s*default_queue_type\s*=\s*(quorum|stream)`)
)

// noteUnread records the signs that the broker holds more than was read.
func (r *reader) noteUnread(foundDefinitions bool) {
	for _, o := range r.objects.others {
		if o.kind != "CustomResourceDefinition" && mentions(o.node, operatorField) {
			r.doubt(o, "", "is left out, though it may give resources to the operator: render or decrypt it, or plan from `kubectl get`")
		}
	}
	if o := r.firstToMention(loadsDefinitions); o != nil && !foundDefinitions {
		r.doubt(o, "", "refers to definitions, which are left out: the input has no ConfigMap or Secret with a topology")
	}
	if o := r.firstToMention(defaultQueueType); o != nil {
		r.doubt(o, "", "sets default_queue_type, which is not read: a queue is planned as classic unless it or its vhost gives a type")
	}
}

func (r *reader) firstToMention(sign *regexp.Regexp) *object {
	for _, o := range slices.Concat(r.objects.others, r.objects.stores) {
		if mentions(o.node, sign) {
			return o
		}
	}
	return nil
}

// mentions looks at every key and value in a node.
func mentions(node *yaml.Node, sign *regexp.Regexp) bool {
	node = resolve(node)
	return sign.MatchString(node.Value) || slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return mentions(child, sign) })
}
