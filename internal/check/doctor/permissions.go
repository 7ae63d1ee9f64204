package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/internal/shell"
)

// ask has RabbitMQ answer once for each permission. It leaves out the
// topics of an exchange that is refused as a whole.
func ask(ctx context.Context, conn *tap.Conn, needed []tap.Permission) map[tap.Permission]error {
	// During an alarm a publish blocks the connection, so those come last.
	order := map[tap.Right]int{tap.ReadTopic: 1, tap.WriteExchange: 2, tap.WriteTopic: 3}
	needed = slices.Clone(needed)
	slices.SortStableFunc(needed, func(a, b tap.Permission) int { return order[a.Right] - order[b.Right] })

	answers := map[tap.Permission]error{}
	for _, p := range needed {
		if _, asked := answers[p]; !asked && answers[wholeOf(p)] == nil {
			answers[p] = conn.Check(ctx, p)
		}
	}
	return answers
}

// wholeOf returns the permission that one on a topic narrows, and any other as it is.
func wholeOf(p tap.Permission) tap.Permission {
	switch p.Right {
	case tap.ReadTopic:
		return tap.Permission{Right: tap.ReadExchange, Name: p.Name}
	case tap.WriteTopic:
		return tap.Permission{Right: tap.WriteExchange, Name: p.Name}
	default:
		return p
	}
}

// grantee is who needs permissions, and where.
type grantee struct{ user, vhost string }

// judge passes a check if RabbitMQ allowed all that it needs.
func judge(c checkup.Check, needed []tap.Permission, answers map[tap.Permission]error, who grantee) checkup.Check {
	var lacking []tap.Permission
	var names []string
	var untold error
	seen := map[tap.Permission]bool{}
	for _, p := range needed {
		err, asked := answers[p]
		if !asked || seen[p] {
			continue
		}
		seen[p] = true
		if !errors.Is(err, tap.ErrRefused) {
			untold = cmp.Or(untold, err)
			continue
		}
		lacking, names = append(lacking, p), append(names, p.String())
		c.Replies = append(c.Replies, checkup.Reply{Request: p.String(), Answer: err.Error()})
	}
	switch {
	case len(lacking) > 0:
		return c.Failed("RabbitMQ refuses "+checkup.Some(names), who.advice(lacking))
	case untold != nil:
		return c.Skipped(checkup.ObstacleOf(untold))
	default:
		return c.Passed("RabbitMQ allows " + term.Count(len(seen), "request"))
	}
}

// advice gives patterns to add, and no whole command: that would replace what the user has.
func (who grantee) advice(lacking []tap.Permission) string {
	patterns := map[string]map[string]bool{}
	var topics []string
	for _, p := range lacking {
		if p.Right == tap.ReadTopic || p.Right == tap.WriteTopic {
			topics = append(topics, fmt.Sprintf("%s on exchange %q", verbOf(p.Right), p.Name))
			continue
		}
		verb := verbOf(p.Right)
		if patterns[verb] == nil {
			patterns[verb] = map[string]bool{}
		}
		patterns[verb][patternOf(p.Name)] = true
	}
	var steps, additions []string
	for _, verb := range []string{"configure", "write", "read"} {
		if names := slices.Sorted(maps.Keys(patterns[verb])); len(names) > 0 {
			additions = append(additions, fmt.Sprintf("%s to %s", anyOf(names), verb))
		}
	}
	if len(additions) > 0 {
		steps = append(steps, fmt.Sprintf("With rabbitmqctl set_permissions for user %q in vhost %q, add %s.", who.user, who.vhost, strings.Join(additions, ", and ")))
	}
	if len(topics) > 0 {
		slices.Sort(topics)
		steps = append(steps, fmt.Sprintf("With rabbitmqctl set_topic_permissions for user %q in vhost %q, widen %s.", who.user, who.vhost, checkup.Some(slices.Compact(topics))))
	}
	return strings.Join(steps, " ")
}

func verbOf(right tap.Right) string {
	switch right {
	case tap.ConfigureQueue, tap.ConfigureExchange, tap.InspectQueue: // configure does for a passive declare on every version
		return "configure"
	case tap.WriteQueue, tap.WriteExchange, tap.WriteTopic:
		return "write"
	default:
		return "read"
	}
}

func patternOf(name string) string {
	if strings.HasPrefix(name, amqpside.ReservedPrefix) {
		return regexp.QuoteMeta(amqpside.ReservedPrefix) + ".*"
	}
	return regexp.QuoteMeta(cmp.Or(name, "amq.default"))
}

func anyOf(patterns []string) string {
	const most = 12
	if len(patterns) > most {
		return fmt.Sprintf("a pattern for %d names, or '.*',", len(patterns))
	}
	return shell.Quote("^(" + strings.Join(patterns, "|") + ")$")
}
