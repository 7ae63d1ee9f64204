package broker

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	// A queue's own topic is queueTopicPrefix and its name.
	queueTopicPrefix     = "#P2P/QUE/"
	temporaryQueuePrefix = "#P2P/QTMP/"
	temporaryTopicPrefix = "#P2P/TTMP/"
	defaultDeadMsgQueue  = "#DEAD_MSG_QUEUE"
)

// nameRule says what one kind of object may be called.
type nameRule struct {
	maxLength int
	banned    *regexp.Regexp
}

var (
	vpnNames           = nameRule{32, regexp.MustCompile(`[*?\x00]`)}
	usernames          = nameRule{189, regexp.MustCompile(`[*?\x00]`)}
	clientProfileNames = nameRule{32, regexp.MustCompile(`[^A-Za-z0-9_-]`)}
	aclProfileNames    = nameRule{32, regexp.MustCompile(`\x00`)}
	topicEndpointNames = nameRule{200, regexp.MustCompile(`['<>*?&;\x00]`)}
	queueNames         = nameRule{200, regexp.MustCompile(`['<>*?&;\x00]|^[#/]|//|/$`)}
)

func (r nameRule) check(name string) error {
	if n := utf8.RuneCountInString(name); n == 0 || n > r.maxLength || !utf8.ValidString(name) {
		return fmt.Errorf("%w name %q: want 1 to %d characters", ErrInvalid, name, r.maxLength)
	}
	if banned := r.banned.FindString(name); banned != "" {
		return fmt.Errorf("%w name %q: %q is not allowed there", ErrInvalid, name, banned)
	}
	return nil
}

func checkEndpointName(id EndpointID) error {
	switch {
	case id.Kind == TopicEndpoint:
		return topicEndpointNames.check(id.Name)
	case id.Name == defaultDeadMsgQueue:
		return nil
	default:
		return queueNames.check(id.Name)
	}
}

// QueueOfTopic returns the queue whose own topic is name, if it is one.
func QueueOfTopic(name string) (queue string, ok bool) {
	return strings.CutPrefix(name, queueTopicPrefix)
}
