// Package access maps RabbitMQ's users and permissions to client usernames and
// their profiles. Where Solace cannot say the same, it grants less, never more.
package access

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// User is a client username with what it may do.
type User struct {
	Name, Username string
	// Profile names its client profile and its ACL profile.
	Profile string
	// Publish and Subscribe are the only topics it may use.
	Publish, Subscribe []string
	// Consume lets it bind to every queue that is open or that it owns.
	Consume         bool
	TemporaryQueues bool
}

const maxUsernameLength = 189

// Map maps the vhost's users, other than those that the bridge logs in as on the target.
func Map(p *mapper.VhostPlan, bridge []string) ([]User, []findings.Finding) {
	list := &findings.List{Vhost: p.Name}
	var users []User
	for _, permission := range p.Source.Permissions {
		m := &userMapper{list: list, plan: p, permission: permission, User: User{Name: permission.User, Username: permission.User}}
		if p.SharedRoot != "" {
			m.Username = p.SharedRoot + "/" + m.Name
		}
		switch {
		case slices.Contains(bridge, m.Username):
			m.note(findings.UserNotMapped, "has the name that the bridge logs in with on the target")
		case m.Username == "default":
			m.note(findings.UserNotMapped, "has the name that Solace gives to every unknown client")
		case strings.ContainsAny(m.Username, "*?") || m.Username[0] == '#' || utf8.RuneCountInString(m.Username) > maxUsernameLength:
			m.note(findings.UserNotMapped, "has a name that Solace refuses")
		default:
			m.Profile = profileName(m.Username)
			m.grant()
			users = append(users, m.User)
		}
	}
	return users, list.Found
}

var notInProfileName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// profileName fits Solace's 32 characters, and no profile of the operator's.
func profileName(username string) string {
	digest := sha256.Sum256([]byte(username))
	return fmt.Sprintf("tb-%.20s-%x", notInProfileName.ReplaceAllString(username, "_"), digest[:4])
}

type userMapper struct {
	User
	list       *findings.List
	plan       *mapper.VhostPlan
	permission amqpside.Permission
}

func (m *userMapper) note(k *findings.Kind, format string, args ...any) *findings.Finding {
	return m.list.Add(k, findings.Object{Kind: "user", Name: m.Name}, "user %q %s", m.Name, fmt.Sprintf(format, args...))
}

// allows compiles a permission. To RabbitMQ the empty one allows nothing.
func (m *userMapper) allows(pattern string) func(name string) bool {
	matches, err := amqpside.CompilePattern(pattern)
	if err != nil {
		m.note(findings.AccessNarrowed, "has a permission that cannot be read: %v", err)
	}
	if err != nil || pattern == "" {
		return func(string) bool { return false }
	}
	return matches
}

func (m *userMapper) grant() {
	configure, write, read := m.allows(m.permission.Configure), m.allows(m.permission.Write), m.allows(m.permission.Read)
	// Subscribing is like binding a queue of one's own, which takes all three.
	const ownQueue = "amq.gen-JzTY20BRgKO-HjmUJj0wLg"
	subscribes := configure(ownQueue) && write(ownQueue) && read(ownQueue)

	for i, x := range m.plan.Source.Exchanges {
		if !x.Modelled() || !m.plan.Router.IsEntry(x.Name) {
			continue
		}
		writeKeys, readKeys := ".*", ".*"
		if j := slices.IndexFunc(m.permission.Topics, func(t amqpside.TopicPermission) bool { return t.Exchange == x.Name }); j >= 0 && x.RoutesAs() == amqpside.Topic {
			writeKeys, readKeys = m.permission.Topics[j].Write, m.permission.Topics[j].Read
		}
		if write(x.Name) && !x.Internal {
			m.Publish = append(m.Publish, m.topics(&m.plan.Exchanges[i], writeKeys)...)
		}
		if read(x.Name) && subscribes {
			m.Subscribe = append(m.Subscribe, m.topics(&m.plan.Exchanges[i], readKeys)...)
		}
	}
	if write("amq.default") {
		m.Publish = append(m.Publish, topicside.QueueTopicPrefix+strings.TrimPrefix(m.plan.SharedRoot+"/>", "/"))
		if replies := m.plan.ReplyQueue(); replies != nil { // a server answers by the default exchange
			m.Publish = append(m.Publish, replies.Subscriptions...)
			m.Publish = append(m.Publish, topicside.TemporaryQueuePrefix+">") // for its callers that have moved too
		}
	}
	m.grantQueues(read, subscribes)
}

// grantQueues has only a switch to work with: Solace has no ACL on consuming,
// and a queue is open to all or to its owner.
func (m *userMapper) grantQueues(read func(string) bool, subscribes bool) {
	var forbidden string
	for _, q := range m.plan.Queues {
		owned := q.Options.Owner != "" && q.SelectorBy != mapper.ByEndpoint
		switch {
		case q.Mode == mapper.Skip:
		case owned && q.Options.Owner != m.Username:
			if read(q.Name) {
				m.note(findings.AccessNarrowed, "may read queue %q, whose twin belongs to %q", q.Name, q.Options.Owner)
			}
		case !owned && !read(q.Name) && forbidden == "":
			forbidden = q.Name
		}
	}
	if back := m.plan.Return; back != nil && forbidden == "" && !read(back.Endpoint) {
		forbidden = back.Endpoint
	}
	switch {
	case forbidden != "":
		m.note(findings.AccessNarrowed, "may not read queue %q, whose twin is open to all, so it may consume nothing and cannot connect over AMQP", forbidden).
			Fix = "Set owner on the queues that it must not read."
	case m.plan.SharedRoot != "":
		m.note(findings.AccessNarrowed, "could read other vhosts' twins in the shared VPN, so it may consume nothing and cannot connect over AMQP")
	default:
		// With nothing open to it the switch grants nothing, and AMQP clients need it to connect.
		m.Consume, m.TemporaryQueues = true, subscribes
	}
}
