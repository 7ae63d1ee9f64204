// Package forwarding lets a server on RabbitMQ answer a caller on the target. It does no I/O.
//
// A request's reply_to names a forwarding queue, which stands for the caller's address. That
// queue dead-letters each reply at once to one shared queue, with the address as its routing
// key. So a reply says where it must go, whichever bridge takes it and however much later.
package forwarding

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/topicside"
)

// Address is where a caller on the target wants its replies.
type Address struct {
	To topicside.Destination
	// IDType is that of the id which the caller knows its reply by. RabbitMQ's ids are all text.
	IDType topicside.IDType
}

// kind is the first letter of an address's key. The second is one of idLetters.
type kind byte

const (
	topic     kind = 't'
	durable   kind = 'q'
	temporary kind = 'e'
)

// idLetters is indexed by topicside.IDType.
const idLetters = "sunb"

// AddressOf returns that of a request which has a reply-to.
func AddressOf(request *topicside.Message) Address {
	a := Address{To: plainly(request.ReplyTo), IDType: request.CorrelationIDType}
	if request.CorrelationID == "" { // its servers then answer with the message id
		a.IDType = request.MessageIDType
	}
	return a
}

// plainly turns a queue's own topic into the queue.
func plainly(to topicside.Destination) topicside.Destination {
	name, ofQueue := strings.CutPrefix(to.Name, topicside.QueueTopicPrefix)
	return topicside.Destination{Name: name, Queue: to.Queue || ofQueue || strings.HasPrefix(name, topicside.TemporaryQueuePrefix)}
}

func (a Address) kind() kind {
	switch {
	case !a.To.Queue:
		return topic
	case strings.HasPrefix(a.To.Name, topicside.TemporaryQueuePrefix):
		return temporary
	default:
		return durable
	}
}

func (a Address) letters() string { return string([]byte{byte(a.kind()), idLetters[a.IDType]}) }

// Key is the routing key under which its replies reach the shared queue.
func (a Address) Key() string { return a.letters() + ":" + a.To.Name }

func parseKey(key string) (a Address, valid bool) {
	letters, name, _ := strings.Cut(key, ":")
	if len(letters) != 2 || !strings.Contains(idLetters, letters[1:]) {
		return Address{}, false
	}
	a.To = topicside.Destination{Name: name, Queue: kind(letters[0]) != topic}
	a.IDType = topicside.IDType(strings.IndexByte(idLetters, letters[1]))
	return a, a.Key() == key && plainly(a.To) == a.To
}

// Slot tells apart the forwarding queues of one address.
type Slot int

// Each owner has several slots, since a cluster cannot declare a queue again while its node is down.
// A command has its own, so that the bridge does not remove a queue that only the command knows to be in use.
const (
	OfBridge  Slot = 0
	OfCommand Slot = slotsEach
	slotsEach      = 3
)

// Queues names the forwarding queues that an owner may use for the address, in the order to try them.
func (a Address) Queues(owner Slot) []string {
	names, stem := make([]string, slotsEach), a.stem()
	for i := range names {
		names[i] = fmt.Sprintf("%s%d", stem, int(owner)+i)
	}
	return names
}

// Forwarding describes one of its queues. Only a durable queue's replies must outlast a node of
// RabbitMQ. The other addresses come and go with their callers, too often for a quorum queue each.
func (a Address) Forwarding(queue string) tap.Forwarding {
	return tap.Forwarding{Queue: queue, Key: a.Key(), Lease: Lease, Replicated: a.kind() == durable}
}

// stem starts the name of each of its queues. The address itself would not always fit,
// and some servers read a slash in reply_to as the end of an exchange's name.
func (a Address) stem() string {
	return amqpside.ForwardingPrefix + a.letters() + "." + digest(a.To.Name) + "."
}

func digest(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%x", sum[:16])
}

// readName returns what a forwarding queue's name tells of its address.
func readName(queue string) (k kind, digest string, valid bool) {
	rest, ours := strings.CutPrefix(queue, amqpside.ForwardingPrefix)
	parts := strings.Split(rest, ".")
	if !ours || len(parts) != 3 || len(parts[0]) != 2 {
		return 0, "", false
	}
	return kind(parts[0][0]), parts[1], true
}

// AddressBehind returns the address that a forwarding queue stands for, if that is at the destination.
func AddressBehind(queue string, to topicside.Destination) (a Address, found bool) {
	for idType := range topicside.IDType(len(idLetters)) {
		a = Address{To: plainly(to), IDType: idType}
		if strings.HasPrefix(queue, a.stem()) {
			return a, true
		}
	}
	return Address{}, false
}

// Permissions lists what forwarding takes on RabbitMQ. One forwarding queue stands for all.
func Permissions() []tap.Permission {
	sample := Address{}.Queues(OfBridge)[0]
	return []tap.Permission{
		{Right: tap.ConfigureQueue, Name: sample}, {Right: tap.ReadQueue, Name: sample},
		{Right: tap.ConfigureQueue, Name: tap.Replies}, {Right: tap.WriteQueue, Name: tap.Replies}, {Right: tap.ReadQueue, Name: tap.Replies},
		{Right: tap.ConfigureExchange, Name: tap.Replies}, {Right: tap.ReadExchange, Name: tap.Replies},
		// RabbitMQ refuses anyone's publish to an internal exchange, so the question is put about a name beside it.
		{Right: tap.WriteExchange, Name: tap.Replies + ".any"},
	}
}
