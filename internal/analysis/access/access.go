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
	// Undecided is set if those two are off only because other vhosts of the VPN were not seen.
	Undecided bool
}

const maxUsernameLength = 189

// Tenant is a vhost in its Message VPN.
type Tenant struct {
	Plan *mapper.VhostPlan
	// Bridge holds the usernames that its bridge logs in with on the target.
	Bridge []string
}

// Username is the client username that stands for one of the vhost's users.
func Username(p *mapper.VhostPlan, user string) string {
	if p.SharedRoot == "" {
		return user
	}
	return p.SharedRoot + "/" + user
}

// Map maps a vhost's users, other than its bridge. The neighbours are those of the
// plan's Neighbours whose plans are at hand.
func Map(t Tenant, neighbours ...Tenant) ([]User, []findings.Finding) {
	v := &vhostMapper{List: findings.List{Vhost: t.Plan.Name}, Tenant: t, neighbours: neighbours, unrooted: map[string]bool{}}
	var users []User
	for _, permission := range t.Plan.Source.Permissions {
		m := &userMapper{vhostMapper: v, permission: permission, User: User{Name: permission.User, Username: Username(t.Plan, permission.User)}}
		switch {
		case slices.Contains(t.Bridge, m.Username):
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
	v.noteUnrooted()
	v.noteUnplannedOwners()
	return users, v.Found
}

var notInProfileName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// profileName fits Solace's 32 characters, and no profile of the operator's.
func profileName(username string) string {
	digest := sha256.Sum256([]byte(username))
	return fmt.Sprintf("tb-%.20s-%x", notInProfileName.ReplaceAllString(username, "_"), digest[:4])
}

type vhostMapper struct {
	findings.List
	Tenant
	neighbours []Tenant
	// unrooted holds the exchanges with no fixed first level on which some user has a right.
	unrooted map[string]bool
}

type userMapper struct {
	*vhostMapper
	User
	permission amqpside.Permission
}

func (m *userMapper) note(k *findings.Kind, format string, args ...any) *findings.Finding {
	return m.Add(k, findings.Object{Kind: "user", Name: m.Name}, "user %q %s", m.Name, fmt.Sprintf(format, args...))
}

func (m *userMapper) allows(pattern string) func(name string) bool {
	matches, err := compilePermission(pattern)
	if err != nil {
		m.note(findings.AccessNarrowed, "has a permission that cannot be read: %v", err)
	}
	return matches
}

// compilePermission allows nothing for one that cannot be read, nor, like RabbitMQ, for the empty one.
func compilePermission(pattern string) (allows func(name string) bool, err error) {
	matches, err := amqpside.CompilePattern(pattern)
	if err != nil || pattern == "" {
		return func(string) bool { return false }, err
	}
	return matches, nil
}

func (m *userMapper) grant() {
	configure, write, read := m.allows(m.permission.Configure), m.allows(m.permission.Write), m.allows(m.permission.Read)
	// Subscribing is like binding a queue of one's own, which takes all three.
	const ownQueue = "amq.gen-JzTY20BRgKO-HjmUJj0wLg"
	subscribes := configure(ownQueue) && write(ownQueue) && read(ownQueue)

	for i, x := range m.Plan.Source.Exchanges {
		if !x.Modelled() || !m.Plan.Router.IsEntry(x.Name) {
			continue
		}
		writeKeys, readKeys := ".*", ".*"
		if j := slices.IndexFunc(m.permission.Topics, func(t amqpside.TopicPermission) bool { return t.Exchange == x.Name }); j >= 0 && x.RoutesAs() == amqpside.Topic {
			writeKeys, readKeys = m.permission.Topics[j].Write, m.permission.Topics[j].Read
		}
		if write(x.Name) && !x.Internal {
			m.Publish = append(m.Publish, m.topics(&m.Plan.Exchanges[i], writeKeys)...)
		}
		if read(x.Name) && subscribes {
			m.Subscribe = append(m.Subscribe, m.topics(&m.Plan.Exchanges[i], readKeys)...)
		}
	}
	if write("amq.default") {
		m.Publish = append(m.Publish, twinTopics(m.Plan)...)
		if replies := m.Plan.ReplyQueue(); replies != nil { // a server answers by the default exchange
			m.Publish = append(m.Publish, replies.Subscriptions...)
			m.Publish = append(m.Publish, topicside.TemporaryQueuePrefix+">") // for its callers that have moved too
		}
	}
	m.grantQueues(read, subscribes)
}

// twinTopics match what is sent by name to the vhost's twins, and to no other vhost's.
func twinTopics(p *mapper.VhostPlan) []string {
	if p.SharedRoot == "" {
		return []string{topicside.QueueTopicPrefix + ">"}
	}
	root := p.SharedRoot + "/"
	topics := []string{topicside.QueueTopicPrefix + root + ">"}
	for _, q := range p.Queues {
		if q.Mode != mapper.Skip && !strings.HasPrefix(q.Endpoint, root) {
			topics = append(topics, topicside.QueueTopicPrefix+q.Endpoint)
		}
	}
	return topics
}
