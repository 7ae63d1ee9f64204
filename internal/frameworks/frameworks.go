// Package frameworks recognises messaging frameworks by the queues and exchanges
// that they declare. It does no I/O.
package frameworks

import (
	"regexp"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Framework is one row of the table.
type Framework struct {
	Name string
	// ID is the name as codes and JSON have it.
	ID string
	// Transport names what lets its applications use the target. It is empty if nothing does.
	Transport string
	Replies   ReplyStyle
	// Caveat and Advice are for its finding: what to know, and what to do.
	Caveat, Advice string
	// DelayLevels start the names of the queues in which it delays messages, and which nothing consumes.
	DelayLevels []string

	// exchanges matches the names that only this framework gives to exchanges.
	exchanges *regexp.Regexp
	// broadcasts matches the names of the exchanges that its per-process queues share.
	broadcasts *regexp.Regexp
	perProcess []ownQueue
	shared     []shape
}

// ReplyStyle is how a framework's servers learn where to send an answer.
type ReplyStyle int

// The styles.
const (
	NoReplies ReplyStyle = iota
	// ByReplyTo names a queue in the reply-to property, which the bridge can carry.
	ByReplyTo
	// ToEndpoint names the caller's lasting queue, in reply-to and in a header. The
	// server may answer through an exchange of that name, so no other address will do.
	ToEndpoint
	// InBody has the address in the message's body, where the bridge does not look.
	InBody
)

// NeedsBridge reports whether the bridge can bring such a reply from a server on the target, and has to.
func (s ReplyStyle) NeedsBridge() bool { return s == ByReplyTo || s == ToEndpoint }

// ownQueue describes the queues that a framework makes for one process. A name
// alone is never enough, since a lasting queue that is left without a twin loses messages.
type ownQueue struct {
	name *regexp.Regexp
	ends func(amqpside.Queue) bool
}

func endsWithConsumer(q amqpside.Queue) bool { return q.AutoDelete || q.Exclusive }

func endsUnused(q amqpside.Queue) bool { return endsWithConsumer(q) || q.Arguments["x-expires"] != nil }

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// PerProcess returns the framework that made the queue for one process, or nil.
// It goes by the queue alone, so the answer is the same in any part of a topology.
func PerProcess(q amqpside.Queue) *Framework {
	for _, f := range All {
		if slices.ContainsFunc(f.perProcess, func(own ownQueue) bool { return own.ends(q) && own.name.MatchString(q.Name) }) {
			return f
		}
	}
	return nil
}

// NamedPerProcess reports whether a per-process queue could have the name.
func NamedPerProcess(name string) bool {
	return PerProcess(amqpside.Queue{Name: name, AutoDelete: true}) != nil
}

// Private reports whether a queue belongs to one client: it is exclusive, server-named or
// a framework's per-process queue. Such a queue has no twin unless the config gives it a mode.
func Private(q amqpside.Queue) bool { return q.Exclusive || q.ServerNamed() || PerProcess(q) != nil }
