// Package status looks at both brokers, and changes neither.
package status

import (
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/internal/journal"
	"github.com/topicbridge/topicbridge/mapper"
)

// Status is the state of a migration.
type Status struct {
	FormatVersion int     `json:"format_version"`
	Vhosts        []Vhost `json:"vhosts"`
}

// Vhost is the state of one vhost. What could not be looked at is null.
type Vhost struct {
	Name string `json:"name"`
	// Problems say how messages are not flowing as planned, and Unseen what could not be looked at.
	Problems []Problem `json:"problems"`
	Unseen   []string  `json:"unseen"`
	Queues   []Queue   `json:"queues"`
	Tap      *Tap      `json:"tap"`
	Parked   int       `json:"parked"`
	// Return is null if the plan has no return path.
	Return *Endpoint `json:"return_queue"`
	// ReplyQueue has the replies to callers on RabbitMQ. It is null if the plan carries none.
	ReplyQueue *Endpoint `json:"reply_queue"`
	// Forwarding is null until a bridge has run with replies.
	Forwarding *Forwarding `json:"replies_to_target"`
	// CatchAlls are the dead message queues of the twins that have none of their own.
	CatchAlls []Endpoint `json:"catch_alls"`
	// Waiting lists the twins that have not caught up after refusing messages.
	Waiting []Waiting `json:"waiting"`
	Drift   []string  `json:"drift"`
	Target  *Target   `json:"target"`
	// Stages holds that of each queue with a twin, and Due names those that are not in their configured mode.
	Stages map[string]journal.Stage `json:"stages"`
	Due    []string                 `json:"cutover_due"`
	// Kept tells of the topics, twins' names and selectors in effect that are not the config's.
	Kept []string `json:"kept,omitempty"`
	// Rebound names the moved queues that an application has bound again.
	Rebound []string `json:"rebound"`
	Orphans []Orphan `json:"orphans"`
	Blind   []Blind  `json:"blind_intervals"`
	Limits  []Limit  `json:"limits"`
}

// Queue is a queue on both brokers.
type Queue struct {
	Name string `json:"name"`
	// Mode is the config's, and Stage is where the queue stands.
	Mode     mapper.Mode   `json:"mode"`
	Stage    journal.Stage `json:"stage"`
	RabbitMQ Load          `json:"rabbitmq"`
	// Twin is null for a skipped queue.
	Twin *Endpoint `json:"twin"`
}

// Load is how full and how busy a queue is. What is unseen is null, as are the counts of a queue that does not exist.
type Load struct {
	Exists *bool `json:"exists"`
	// Messages includes those that consumers hold.
	Messages  *int `json:"messages"`
	Consumers *int `json:"consumers"`
}

func (l Load) isMissing() bool { return l.Exists != nil && !*l.Exists }

func (l Load) holdsMessages() bool { return l.Messages != nil && *l.Messages > 0 }

func (l Load) hasConsumers() bool { return l.Consumers != nil && *l.Consumers > 0 }

// lacksConsumers is false, like hasConsumers, if they are unseen.
func (l Load) lacksConsumers() bool { return l.Consumers != nil && *l.Consumers == 0 }

// Endpoint is a twin, the return queue or a catch-all.
type Endpoint struct {
	Name string `json:"name"`
	Load
}

// Waiting is the overflow queue of a twin.
type Waiting struct {
	Queue string `json:"queue"`
	// Messages includes those that a bridge holds, if the management API tells.
	Messages int `json:"messages"`
}

// Orphan is a twin whose queue is gone.
type Orphan struct {
	Queue     string `json:"queue"`
	Twin      string `json:"twin"`
	Messages  int    `json:"messages"`
	Consumers int    `json:"consumers"`
}

// Blind is an interval in which a twin may have missed messages. To is null while it is open.
type Blind struct {
	Queue string     `json:"queue"`
	From  time.Time  `json:"from"`
	To    *time.Time `json:"to"`
	Cause string     `json:"cause"`
}

// Backlog is a twin that holds messages.
type Backlog struct {
	Queue     string      `json:"queue"`
	Mode      mapper.Mode `json:"mode"`
	Messages  int         `json:"messages"`
	Consumers int         `json:"consumers"`
}

// Tap is the state of the tap queue.
type Tap struct {
	// Depth includes the messages that a bridge holds, if the management API tells.
	Depth     int `json:"depth"`
	Consumers int `json:"consumers"`
	// Held counts those, and is null if it does not.
	Held *int `json:"held"`
}

// Target is the state of the twins.
type Target struct {
	VPN     string `json:"vpn"`
	Matches bool   `json:"matches_plan"`
	// SubscriptionsRead is false if Matches says nothing of those.
	SubscriptionsRead bool `json:"subscriptions_read"`
	// Differences are the changes that apply --prune would make to them.
	Differences []string `json:"differences"`
	// Unread are the twins that hold messages and have no consumer.
	Unread []Backlog `json:"unread_twins"`

	stranded []journal.Stranded
}

// Differs reports whether messages are not flowing as planned.
func (s *Status) Differs() bool {
	return slices.ContainsFunc(s.Vhosts, func(v Vhost) bool { return len(v.Problems) > 0 })
}

func (v *Vhost) hasBridge() bool { return v.Tap != nil && v.Tap.Consumers > 0 }

// blindNow returns the intervals of the twins that may be missing messages at this moment.
func (v *Vhost) blindNow() []Blind {
	return slices.DeleteFunc(slices.Clone(v.Blind), func(b Blind) bool { return b.To != nil })
}
