package mapper

import (
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
)

// A header level takes two places in a pattern: whether the header is there, and then
// its value. So "present, with any value" needs no wildcard of its own.
const (
	placesPerHeader = 2
	present         = "+"
	absent          = AbsentHeader
	// keyStart parts the headers from the key. No encoded word holds it.
	keyStart = "/"
)

func anyHeaders(count int) pattern {
	if count == 0 {
		return nil
	}
	return pattern{}.withAnyWords(placesPerHeader * count).with(keyStart)
}

// place tells where a header's two places start in a pattern, if the topic has its level.
func (v *view) place(header string) (int, bool) {
	i := slices.Index(v.headers, header)
	return placesPerHeader * i, i >= 0
}

func (v *view) headerPassages(vhost *amqpside.Vhost, match amqpside.HeadersMatch) ([]passage, coverage) {
	if v.plain && len(match.Conditions) > 0 {
		return nil, coversSome
	}
	if !match.Any {
		return v.passagesOfAll(vhost, match.Conditions)
	}
	var passages []passage
	for i := range match.Conditions {
		one, _ := v.passagesOfAll(vhost, match.Conditions[i:i+1]) // one condition has but a few levels
		passages = append(passages, one...)
	}
	return passages, coversAll
}

// passagesOfAll returns the messages that meet every condition.
func (v *view) passagesOfAll(vhost *amqpside.Vhost, conditions []amqpside.Condition) ([]passage, coverage) {
	choices := []pattern{v.anyHeaders}
	var lacks []TopicLevel
	for _, c := range conditions {
		place, isLevel := v.place(c.Name)
		switch {
		case c.Name == "BCC": // RabbitMQ hides it from headers exchanges
			return nil, coversAll
		case !isLevel:
			lacks = append(lacks, TopicLevel{HeaderLevel, c.Name})
		case c.Value == nil:
			choices = withHeader(choices, place, []string{oneWord})
		default:
			choices = withHeader(choices, place, satisfyingLevels(vhost, c))
		}
		if len(choices) > maxExpansion {
			return nil, coversSome
		}
	}
	var passages []passage
	for _, headers := range choices {
		for _, keys := range v.withAnyKey(headers) {
			passages = append(passages, passage{keys, lacks})
		}
	}
	return passages, coversAll
}

// withHeader returns each pattern with each of the values for one header.
func withHeader(patterns []pattern, place int, values []string) (product []pattern) {
	for _, p := range patterns {
		for _, value := range values {
			product = append(product, p.replacing(place, present, value))
		}
	}
	return product
}
