package access

import (
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// anchoredLiteral matches the topic permissions that subscriptions can say: a
// whole key, or the start of one.
var anchoredLiteral = regexp.MustCompile(`^\^((?:[\w-]|\\[.-])+)(\$|\.\*\$?)?$`)

// topics returns the exchange's topics whose keys a topic permission allows.
func (m *userMapper) topics(x *mapper.ExchangePlan, keys string) []string {
	var topics []string
	switch parts := anchoredLiteral.FindStringSubmatch(keys); {
	case slices.Contains([]string{".*", "^.*", "^.*$", ".*$"}, keys):
		topics = []string{x.Topic, x.Topic + "/>"}
	case keys == "" || keys == "^$":
		topics = []string{x.Topic} // the empty key alone
	case parts == nil:
		m.note(findings.AccessNarrowed, "has the topic permission %q on exchange %q, which no topic can say", keys, x.Name)
	default:
		switch key := strings.ReplaceAll(parts[1], `\`, ""); {
		case parts[2] == "$":
			topics = []string{x.TopicFor(key)}
		case strings.HasSuffix(key, "."):
			topics = []string{strings.TrimSuffix(x.TopicFor(key), mapper.EncodeLevel("")) + ">"}
		default:
			topics = []string{x.TopicFor(key) + "*", x.TopicFor(key) + "*/>"}
		}
	}
	return slices.DeleteFunc(topics, func(topic string) bool { return !topicside.Fits(topic) })
}
