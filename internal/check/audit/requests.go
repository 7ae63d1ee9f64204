package audit

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside/tap"
	"github.com/topicbridge/topicbridge/internal/analysis/traffic"
)

const (
	directReplyTo = "amq.rabbitmq.reply-to"
	// maxRequests is how many entries a memo keeps at least. It keeps at most twice as many.
	maxRequests = 20_000
	// widestRequest is how many of its queues are remembered with a request.
	widestRequest = 32
	// searchedBytes of each end of a body are searched for a reply address.
	searchedBytes = 16 << 10
	// shortestAddress keeps ordinary words in a body from being taken for an address.
	shortestAddress = 8
)

// publish is a message as the census sees it.
type publish struct {
	tap.Trace
	body []byte
	by   party
	// exchange is as traffic.Publish has it.
	exchange string
	// lasting are the queues that it reached, other than temporary ones.
	lasting          []string
	reachedTemporary bool
}

// request is remembered so that its reply can be counted.
type request struct {
	caller   party
	exchange string
	queues   []string
	style    traffic.Style
	answered bool
}

func newRequest(p publish, style traffic.Style) *request {
	return &request{caller: p.by, exchange: p.exchange, queues: slices.Clone(p.lasting[:min(len(p.lasting), widestRequest)]), style: style}
}

// requests matches replies with their requests, and tells a census of both.
type requests struct {
	census *census
	// isTemporary reports whether a reply queue goes with its client.
	isTemporary func(queue string) bool
	// open holds the latest request for each temporary address, and every one by its address and id.
	open memo[*request]
	// unexplained holds the temporary queues that get messages by name, and that no reply-to has named.
	unexplained memo[bool]
}

func (r *requests) observe(p publish) {
	isReply := r.observeReply(p)
	switch {
	case p.ReplyTo != "":
		r.observeRequest(p)
	case !isReply && len(p.lasting) > 0:
		r.searchForAddress(p)
	}
}

func (r *requests) observeRequest(p publish) {
	address := queueOfAddress(p.ReplyTo)
	req := newRequest(p, r.styleOf(address))
	// With no correlation id, some servers answer with the message id in its place, and some with none.
	r.open.put(address, p.CorrelationID, req)
	if p.CorrelationID == "" && p.MessageID != "" {
		r.open.put(address, p.MessageID, req)
	}
	if req.style != traffic.NamedQueue {
		r.open.put(address, "", req)
		address = ""
	}
	r.countCall(req, p.lasting, address)
}

// queueOfAddress reads the form that AMQP 1.0 clients use too.
func queueOfAddress(address string) string {
	escaped, found := strings.CutPrefix(address, "/queues/")
	if name, err := url.PathUnescape(escaped); found && err == nil {
		return name
	}
	return address
}

func (r *requests) styleOf(address string) traffic.Style {
	switch {
	case strings.HasPrefix(address, directReplyTo):
		return traffic.DirectReplyTo
	case r.isTemporary(address):
		return traffic.TemporaryQueue
	default:
		return traffic.NamedQueue
	}
}

func (r *requests) countCall(req *request, queues []string, replyQueue string) {
	for _, queue := range queues {
		r.census.count(fact{deed: called, by: req.caller, exchange: req.exchange, queue: queue, style: req.style, replyQueue: replyQueue})
	}
}

// observeReply reports whether the message is a reply.
func (r *requests) observeReply(p publish) bool {
	address := p.Visible.RoutingKey
	if p.Visible.Exchange != "" {
		if len(p.Queues) != 1 {
			return false
		}
		address = p.Queues[0]
	}
	// Some frameworks reach a reply queue through an exchange of its name.
	byName := p.Visible.Exchange == "" || p.Visible.Exchange == address
	req := r.open.get(address, p.CorrelationID)
	style := r.styleOf(address)
	if req == nil && byName && style != traffic.NamedQueue {
		req = r.open.get(address, "")
	}
	if req != nil {
		r.countAnswer(p.by, req)
		return true
	}
	if !byName || style == traffic.NamedQueue || p.ReplyTo != "" {
		return false
	}
	r.unexplained.put(address, "", true)
	if !p.reachedTemporary {
		return false
	}
	// Its request came before the audit, or has no reply-to. A correlation id speaks for the first.
	if style == traffic.TemporaryQueue && p.CorrelationID == "" {
		style = traffic.InBody
	}
	r.census.count(fact{deed: answered, by: p.by, style: style})
	return true
}

func (r *requests) countAnswer(server party, req *request) {
	// A queue's name in a body is a reply address only once something is sent to it.
	if req.style == traffic.InBody && !req.answered {
		r.countCall(req, req.queues, "")
	}
	req.answered = true
	for _, queue := range req.queues {
		r.census.count(fact{deed: answered, by: server, to: req.caller, queue: queue, style: req.style})
	}
}

// searchForAddress looks for the name of an unexplained queue in the headers and the body.
func (r *requests) searchForAddress(p publish) {
	if r.unexplained.isEmpty() {
		return
	}
	places := [][]byte{p.body}
	if len(p.body) > 2*searchedBytes {
		places = [][]byte{p.body[:searchedBytes], p.body[len(p.body)-searchedBytes:]}
	}
	for _, value := range p.Visible.Headers {
		if text, ok := value.(string); ok {
			places = append(places, []byte(text))
		}
	}
	for _, place := range places {
		for word := range bytes.FieldsFuncSeq(place, endsName) {
			if len(word) >= shortestAddress && r.unexplained.get(string(word), "") {
				r.open.put(string(word), "", newRequest(p, traffic.InBody))
			}
		}
	}
}

// endsName reports whether a character would surround a queue's name in JSON, XML or a URL.
func endsName(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"'\/?&=,;<>{}[]()`, r)
}
