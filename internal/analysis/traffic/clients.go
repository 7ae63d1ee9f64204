package traffic

import (
	"cmp"
	"fmt"
)

// Clients tells who published what in a vhost. Its lists are sorted.
type Clients struct {
	Publishes []Publish `json:"publishes"`
	Calls     []Call    `json:"calls"`
	Answers   []Answer  `json:"answers"`
	// Gaps says, a sentence each, what was left out to bound memory or could not be looked up.
	Gaps []string `json:"gaps"`
}

// Client stands for all connections that look alike. The zero Client was not observed.
type Client struct {
	User string `json:"user"`
	// Name is the name that the client gave its connection, if it gave one.
	Name    string `json:"connection_name"`
	Library string `json:"library"`
	// Described is set if the management API showed the connection. If not,
	// Name and Library were not observed.
	Described bool `json:"described"`
}

// Publish counts what a client published to one exchange.
type Publish struct {
	Client Client `json:"client"`
	// Exchange is empty for the default exchange, and for those that the plan lacked and that
	// led only to temporary queues.
	Exchange string `json:"exchange"`
	Messages int    `json:"messages"`
	// Queues are those that the messages reached, other than temporary ones.
	Queues []Reach `json:"queues"`
	// Temporary is how many reached a queue that goes with its client, or a direct reply-to.
	Temporary int `json:"temporary"`
}

// Reach is a number of messages that reached a queue.
type Reach struct {
	Queue    string `json:"queue"`
	Messages int    `json:"messages"`
}

// Style is the way in which a request says where its reply should go.
type Style string

// The styles.
const (
	DirectReplyTo  Style = "direct-reply-to"
	TemporaryQueue Style = "temporary-queue" // exclusive, server-named or one for each process
	NamedQueue     Style = "named-queue"
	// InBody has no reply-to property: the address is in the body or in a header.
	InBody Style = "in-body"
)

// Address says in words where such a request wants its reply.
func (s Style) Address() string {
	switch s {
	case DirectReplyTo:
		return "direct reply-to"
	case TemporaryQueue:
		return "a temporary reply queue"
	case NamedQueue:
		return "a named reply queue"
	default:
		return "the reply address in the body or a header"
	}
}

// Call counts the requests of a client that reached one queue.
type Call struct {
	Caller   Client `json:"caller"`
	Exchange string `json:"exchange"`
	Queue    string `json:"queue"`
	Style    Style  `json:"style"`
	// ReplyQueue is set for NamedQueue.
	ReplyQueue string `json:"reply_queue,omitempty"`
	Requests   int    `json:"requests"`
}

// Address says in words where the call wants its replies.
func (c Call) Address() string {
	if c.Style == NamedQueue {
		return fmt.Sprintf("the reply queue %q", c.ReplyQueue)
	}
	return c.Style.Address()
}

// Answer counts the replies of one client to another.
type Answer struct {
	Server Client `json:"server"`
	// Caller and Queue, which the request reached, are zero if the request was not observed.
	// Caller alone is zero if the request came from the target.
	Caller  Client `json:"caller"`
	Queue   string `json:"queue"`
	Style   Style  `json:"style"`
	Replies int    `json:"replies"`
}

// Label is the client's name or, for want of one, its user.
func (c Client) Label() string { return cmp.Or(c.Name, c.User) }
