// Package topicside models a Solace-style broker: its topics, subscriptions and
// endpoints. It follows Solace's documentation and does no network I/O.
package topicside

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Solace's limits on a topic or a subscription, and on an endpoint's name.
const (
	MaxTopicBytes  = 250
	MaxTopicLevels = 128
	maxNameLength  = 200
)

// QueueTopicPrefix starts the topic that reaches a queue by its name.
const QueueTopicPrefix = "#P2P/QUE/"

// TemporaryQueuePrefix starts the name of a temporary queue, which is also its topic.
const TemporaryQueuePrefix = "#P2P/QTMP/"

// CheckTopic tells why a topic cannot be published to by every Solace client.
func CheckTopic(topic string) error {
	if err := checkLevels(topic); err != nil {
		return err
	}
	if topic[0] == '#' || topic[0] == '_' {
		return errors.New("topics starting with # or _ are reserved")
	}
	return nil
}

// Fits reports whether a topic is within the limits on length and depth.
func Fits(topic string) bool {
	return len(topic) < MaxTopicLevels || len(topic) <= MaxTopicBytes && strings.Count(topic, "/") < MaxTopicLevels
}

func checkLevels(topic string) error {
	switch {
	case !Fits(topic):
		return fmt.Errorf("longer than %d bytes or %d levels", MaxTopicBytes, MaxTopicLevels)
	case !utf8.ValidString(topic) || strings.Contains(topic, "\x00"):
		return errors.New("not UTF-8 text")
	}
	for level := range strings.SplitSeq(topic, "/") {
		if level == "" {
			return errors.New("it has an empty level")
		}
		if strings.Contains(level[:len(level)-1], "*") {
			return errors.New("* can only end a level")
		}
	}
	return nil
}

// CheckQueueName tells why Solace would refuse a queue of that name.
func CheckQueueName(name string) error {
	switch {
	case utf8.RuneCountInString(name) > maxNameLength || !Fits(QueueTopicPrefix+name):
		return fmt.Errorf("longer than %d characters, or too long for its %s topic", maxNameLength, QueueTopicPrefix)
	case strings.ContainsAny(name, "'<>*?&;"):
		return errors.New("it has one of ' < > * ? & ;")
	case strings.HasPrefix(name, "#"):
		return errors.New("it starts with #")
	case strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f }):
		return errors.New("it has a control character")
	default:
		return checkLevels(name)
	}
}
