// Package topic checks Solace topics and matches them against subscriptions.
//
// It shares no code with the bridge's own model of these rules, so that a
// mistake in either shows up as a disagreement.
package topic

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxBytes  = 250
	maxLevels = 128
)

// Check reports why a message cannot be published to topic.
func Check(topic string) error {
	switch {
	case topic == "":
		return errors.New("is empty")
	case len(topic) > maxBytes:
		return fmt.Errorf("is longer than %d bytes", maxBytes)
	case strings.Count(topic, "/") >= maxLevels:
		return fmt.Errorf("has more than %d levels", maxLevels)
	case strings.ContainsRune(topic, 0) || !utf8.ValidString(topic):
		return errors.New("is not UTF-8 without NUL")
	}
	return nil
}

// CheckSubscription reports why subscription is not one. Unlike a published
// topic, it may not have an empty level.
func CheckSubscription(subscription string) error {
	if err := Check(subscription); err != nil {
		return err
	}
	if slices.Contains(strings.Split(subscription, "/"), "") {
		return errors.New("has an empty level")
	}
	return nil
}
