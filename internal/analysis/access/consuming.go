package access

import (
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/hcltext"
	"github.com/topicbridge/topicbridge/mapper"
)

// Solace has no ACL on consuming. A queue is open to all or to its owner, and a client
// profile has one switch, without which a client cannot connect over AMQP at all.

// everyone, as an owner, opens a twin to the whole VPN, whatever RabbitMQ's permissions say.
const everyone = "*"

// Owner returns the only client username that may consume from a twin, or "" if any may.
func Owner(q *mapper.QueuePlan) string {
	if q.Options.Owner == everyone || q.SelectorBy == mapper.ByEndpoint {
		return ""
	}
	return q.Options.Owner
}

// exposed names a queue whose twin is open to all although read forbids it, or returns "".
func (t Tenant) exposed(read func(queue string) bool) string {
	for i := range t.Plan.Queues {
		if q := &t.Plan.Queues[i]; q.Mode != mapper.Skip && Owner(q) == "" && q.Options.Owner != everyone && !read(q.Name) {
			return q.Name
		}
	}
	bridgeOwnsIt := t.Plan.SharedRoot != "" && len(t.Bridge) > 0
	if back := t.Plan.Return; back != nil && !bridgeOwnsIt && !read(back.Endpoint) {
		return back.Endpoint
	}
	return ""
}

// reads returns a user's right to read in the vhost, which is none if it has no permissions there.
func (t Tenant) reads(user string) func(queue string) bool {
	pattern := ""
	if i := slices.IndexFunc(t.Plan.Source.Permissions, func(p amqpside.Permission) bool { return p.User == user }); i >= 0 {
		pattern = t.Plan.Source.Permissions[i].Read
	}
	read, _ := compilePermission(pattern) // the error is among that vhost's own findings
	return read
}

// grantQueues sets the switch unless that would let the user read what RabbitMQ keeps from it, in any vhost of the VPN.
func (m *userMapper) grantQueues(read func(string) bool, subscribes bool) {
	const shutOut = "so it may consume nothing and cannot connect over AMQP"
	connectsAs := ""
	if m.Username != m.Name {
		connectsAs = fmt.Sprintf("connects as %q and ", m.Username)
	}
	for i := range m.Plan.Queues {
		q := &m.Plan.Queues[i]
		if owner := Owner(q); q.Mode != mapper.Skip && owner != "" && owner != m.Username && read(q.Name) {
			m.note(findings.AccessNarrowed, "%smay read queue %q, whose twin belongs to %q", connectsAs, q.Name, owner)
		}
	}
	if queue := m.exposed(read); queue != "" {
		m.note(findings.AccessNarrowed, "may not read queue %q, whose twin is open to all, %s", queue, shutOut).Fix = m.howToClose(queue)
		return
	}
	for _, other := range m.neighbours {
		if queue := other.exposed(other.reads(m.Name)); queue != "" {
			m.note(findings.AccessNarrowed, "may not read queue %q in vhost %q, whose twin is open to all in the shared VPN, %s", queue, other.Plan.Name, shutOut).
				Fix = other.howToClose(queue)
			return
		}
	}
	if !m.seesWholeVPN() {
		m.Undecided = true
		m.note(findings.AccessNarrowed, "could read the twins of vhosts that share the VPN and are not in this plan, so a new profile lets it neither consume nor connect over AMQP").
			Fix = "Run plan and apply for all the vhosts of the Message VPN at once. This plan leaves the right to consume as that sets it."
		return
	}
	// With nothing open to it the switch grants nothing, and AMQP clients need it to connect.
	m.Consume, m.TemporaryQueues = true, subscribes
}

func (v *vhostMapper) seesWholeVPN() bool {
	return v.Plan.SharedRoot == "" || len(v.neighbours) > 0 && len(v.neighbours) == len(v.Plan.Neighbours)
}

func (t Tenant) howToClose(queue string) string {
	const orOpen = `set owner = "*" on a twin that every client of the VPN may read.`
	switch q := t.Plan.Queue(queue); {
	case t.Plan.SharedRoot == "":
		return "Set owner on the queues that it must not read."
	case q == nil:
		return "Give the target its urls, so that the return queue can be closed to all but the bridge's username."
	case q.SelectorBy == mapper.ByEndpoint:
		return "A topic endpoint cannot have an owner: choose another selector_by, or " + orOpen
	default:
		return fmt.Sprintf("Give each queue of vhost %q its consumer's username, as in owner = %s, or %s", t.Plan.Name, hcltext.Quote(Username(t.Plan, "USER")), orOpen)
	}
}

// noteUnplannedOwners is for a shared VPN, where a user's name is not its client username. The
// owner stays as it is written, since a username of that name may have been made by hand.
func (v *vhostMapper) noteUnplannedOwners() {
	if v.Plan.SharedRoot == "" || len(v.Plan.Source.Permissions) == 0 {
		return
	}
	planned := map[string]bool{}
	for _, t := range append([]Tenant{v.Tenant}, v.neighbours...) {
		for _, permission := range t.Plan.Source.Permissions {
			planned[Username(t.Plan, permission.User)] = true
		}
	}
	for i := range v.Plan.Queues {
		q := &v.Plan.Queues[i]
		owner := Owner(q)
		if q.Mode == mapper.Skip || owner == "" || planned[owner] || slices.Contains(v.Bridge, owner) {
			continue
		}
		found := v.Add(findings.OwnerNotPlanned, findings.Object{Kind: "queue", Name: q.Name}, "the twin of queue %q belongs to %q, which is no planned client username", q.Name, owner)
		if username := Username(v.Plan, owner); planned[username] {
			found.Fix = fmt.Sprintf("Set owner = %s, which is what user %q connects as in the shared VPN.", hcltext.Quote(username), owner)
		}
	}
}
