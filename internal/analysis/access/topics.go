package access

import (
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// anchoredLiteral matches the topic permissions that subscriptions can say: a
// whole key, or the start of one.
var anchoredLiteral = regexp.MustCompile(`^\^((?:[\w-]|\\[.-])+)(\$|\.\*\$?)?$`)

// topics returns the exchange's topics whose keys a topic permission allows.
func (m *userMapper) topics(x *mapper.ExchangePlan, permission string) []string {
	topics := x.AllTopics()
	if !slices.Contains([]string{".*", "^.*", "^.*$", ".*$"}, permission) {
		topics = m.someTopics(x, permission)
	}
	topics = slices.DeleteFunc(topics, func(topic string) bool { return !topicside.Fits(topic) })
	if len(topics) > 0 && x.Topic == "" {
		m.unrooted[x.Name] = true
	}
	return topics
}

func (m *userMapper) someTopics(x *mapper.ExchangePlan, permission string) []string {
	const narrowed = "has the topic permission %q on exchange %q, "
	keys, sayable := keysAllowedBy(permission)
	if !sayable {
		m.note(findings.AccessNarrowed, narrowed+"which no topic can say", permission, x.Name)
		return nil
	}
	topics, exact := keys.Topics(x)
	switch {
	case !exact:
		m.note(findings.AccessNarrowed, narrowed+"which reads a word that the topic %s leaves out", permission, x.Name, x.Layout).
			Fix = "Give that word a level in the exchange's topic."
		return nil
	case len(topics) == 0 && len(keys.Levels) > 0 && x.Layout.Key != nil:
		m.note(findings.AccessNarrowed, narrowed+"which allows only keys that do not fit %s, and so have no topic", permission, x.Name, x.KeyTemplate)
	}
	return topics
}

func keysAllowedBy(permission string) (keys mapper.KeySet, sayable bool) {
	if permission == "" || permission == "^$" {
		return keys, true // the empty key alone
	}
	parts := anchoredLiteral.FindStringSubmatch(permission)
	if parts == nil {
		return keys, false
	}
	text := strings.ReplaceAll(parts[1], `\`, "")
	for _, word := range amqpside.Words(text) {
		keys.Levels = append(keys.Levels, mapper.EncodeLevel(word))
	}
	switch last := &keys.Levels[len(keys.Levels)-1]; {
	case parts[2] == "$":
	case strings.HasSuffix(text, "."):
		*last = ">"
	default:
		*last += "*"
		keys.Open = true
	}
	return keys, true
}

// noteUnrooted tells of each exchange whose rights begin with a word or a header. Solace
// cannot tell its topics from any others of their shape.
func (v *vhostMapper) noteUnrooted() {
	for _, x := range v.Plan.Exchanges {
		if v.unrooted[x.Name] {
			v.Add(findings.AccessWidened, findings.Object{Kind: "exchange", Name: x.Name},
				"the topics of exchange %q have no fixed first level, so a right to them can reach any topic in the Message VPN that matches %s",
				x.Name, strings.Join(x.AllTopics(), " or "))
		}
	}
}
