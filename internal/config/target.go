package config

import (
	"cmp"
	"slices"

	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Target is the Solace side of one or more vhosts.
type Target struct {
	AMQP amqp10.Options
	SEMP *semp.Options
	VPN  string
	// MirrorQuota bounds each mirrored twin, in MB. Zero leaves that to the broker.
	MirrorQuota int64

	users *bool // nil unless it is given
}

// Username is the bridge's client username at the first of the target's URLs, or "" if there is none.
func (t *Target) Username() string {
	if t == nil || len(t.AMQP.Nodes) == 0 {
		return ""
	}
	return UsernameOf(t.AMQP.Nodes[0])
}

// UsernameOf is the client username that Solace takes a login for.
func UsernameOf(node amqp10.Node) string {
	if node.Username == "" && node.TLS != nil && len(node.TLS.Certificates) > 0 && node.TLS.Certificates[0].Leaf != nil {
		return node.TLS.Certificates[0].Leaf.Subject.CommonName
	}
	return cmp.Or(node.Username, "default")
}

// LeavesUsersOut reports whether client usernames and their profiles are somebody else's to provision.
func (t *Target) LeavesUsersOut() bool { return t.users != nil && !*t.users }

// LeaveUsersOut sets users = false in every target.
func (c *Config) LeaveUsersOut() {
	for _, s := range c.scopes {
		if s.target != nil {
			s.target.users = new(false)
		}
	}
}

// Target returns the target of a vhost, or nil if it has none. What a vhost's
// own target block leaves out comes from the top-level one, except the VPN of
// another broker.
func (c *Config) Target(vhost string) *Target {
	var merged *Target
	for _, s := range c.scopes {
		if s.target == nil || !s.matches(vhost) {
			continue
		}
		t := *s.target
		t.AMQP.MaxMemory = c.Source.MaxMemory()
		if merged != nil {
			if len(t.AMQP.Nodes) == 0 {
				t.AMQP, t.VPN = merged.AMQP, cmp.Or(t.VPN, merged.VPN)
			}
			t.SEMP = cmp.Or(t.SEMP, merged.SEMP)
			t.MirrorQuota, t.users = cmp.Or(t.MirrorQuota, merged.MirrorQuota), cmp.Or(t.users, merged.users)
		}
		merged = &t
	}
	return merged
}

// HasTarget reports whether the file has a target block anywhere.
func (c *Config) HasTarget() bool {
	return slices.ContainsFunc(c.scopes, func(s scope) bool { return s.target != nil })
}

func (t *Target) broker() string {
	switch {
	case t.SEMP != nil:
		return t.SEMP.URL
	case len(t.AMQP.Nodes) > 0:
		return t.AMQP.Nodes[0].Address + "/" + t.AMQP.Nodes[0].Vhost
	default:
		return ""
	}
}
