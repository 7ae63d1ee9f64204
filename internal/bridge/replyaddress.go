package bridge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// The address of a caller on RabbitMQ is a topic that names its queue, so that any bridge with
// the key can read it. The signature covers all the rest. The second form is for a name that does not fit:
//
//	<the plan's reply topic>/<signature>/<name>
//	<the plan's reply topic>/<signature>/<start of the name>/<digest of the name>
const (
	signatureBytes = 16
	// nameStartBytes fit even if each is escaped.
	nameStartBytes = 48
)

// replyKey signs the addresses of one vhost's callers.
type replyKey []byte

// callerName is a queue's name as an address has it.
type callerName struct {
	// text is the whole name, or with a digest its start.
	text, digest string
}

func abridge(queue string) callerName {
	digest := sha256.Sum256([]byte(queue))
	return callerName{text: strings.ToValidUTF8(queue[:min(len(queue), nameStartBytes)], ""), digest: levelOf(digest[:])}
}

func levelOf(digest []byte) string {
	return base64.RawURLEncoding.EncodeToString(digest[:signatureBytes])
}

// address also returns the name as read will.
func (k replyKey) address(root, queue string) (topic string, name callerName) {
	topic = k.signed(root, mapper.EncodeLevel(queue))
	if topicside.Fits(topic) {
		return topic, callerName{text: queue}
	}
	name = abridge(queue)
	return k.signed(root, mapper.EncodeLevel(name.text)+"/"+name.digest), name
}

func (k replyKey) signed(root, levels string) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(root + "/" + levels))
	return root + "/" + levelOf(mac.Sum(nil)) + "/" + levels
}

// read reports false for anything but an address that this key has made.
func (k replyKey) read(root string, to topicside.Destination) (name callerName, genuine bool) {
	_, levels, _ := strings.Cut(strings.TrimPrefix(to.Name, root+"/"), "/")
	if !hmac.Equal([]byte(k.signed(root, levels)), []byte(to.Name)) {
		return name, false
	}
	text, digest, _ := strings.Cut(levels, "/")
	return callerName{text: mapper.DecodeLevel(text), digest: digest}, true
}
