package config

import (
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// rule is a block that sets some options of the objects its label matches.
type rule[Options any] struct {
	label
	apply func(*Options)
}

func setIf[T any](given bool, field *T, value T) {
	if given {
		*field = value
	}
}

// setFrom sets a field to an attribute's value, if that is given.
func setFrom[T any](attribute, field *T) {
	if attribute != nil {
		*field = *attribute
	}
}

func (c *checker) namingRule(b *namingBlock) func(*mapper.Naming) {
	if b == nil {
		return func(*mapper.Naming) {}
	}
	naming := mapper.Naming{WithType: oneOf(c, b.Prefix, b.PrefixAt, "exchange", "type/exchange") == "type/exchange"}
	if b.Root != nil {
		naming.Root = *b.Root
	}
	if err := naming.Check(); err != nil {
		c.reject(b.RootAt, "Invalid root", "The %v.", err)
	}
	return func(n *mapper.Naming) {
		setIf(b.Prefix != nil, &n.WithType, naming.WithType)
		setIf(b.Root != nil, &n.Root, naming.Root)
	}
}

func (c *checker) exchangeRule(b exchangeBlock) rule[mapper.ExchangeOptions] {
	maxKeyWords := c.between(b.MaxKeyWords, b.MaxKeyWordsAt, 1, topicside.MaxTopicLevels-1)
	tapAll, tapKeys := c.tap(b)
	r := rule[mapper.ExchangeOptions]{newLabel("exchange", b.Label, b.At).literalIf(b.Literal), func(o *mapper.ExchangeOptions) {
		setIf(b.Return != nil, &o.Return, b.Return != nil && *b.Return)
		setIf(b.MaxKeyWords != nil, &o.MaxKeyWords, maxKeyWords)
		setFrom(b.Key, &o.KeyTemplate)
		setFrom(b.Topic, &o.TopicTemplate)
		setIf(!b.Tap.IsNull(), &o.TapAll, tapAll)
		setIf(!b.Tap.IsNull(), &o.TapKeys, tapKeys)
	}}
	var own mapper.ExchangeOptions
	r.apply(&own)
	r.templates = c.checkTemplates(b, own)
	return r
}

func (c *checker) tap(b exchangeBlock) (all bool, keys []string) {
	if b.Tap.IsNull() {
		return false, nil
	}
	if b.Tap.RawEquals(cty.StringVal("all")) {
		return true, nil
	}
	list, err := convert.Convert(b.Tap, cty.List(cty.String))
	if err != nil || gocty.FromCtyValue(list, &keys) != nil {
		c.reject(b.TapAt, "Invalid value", `Give "all" or a list of binding keys.`)
	}
	return false, keys
}

func (c *checker) queueRule(b queueBlock) rule[mapper.QueueOptions] {
	mode := oneOf(c, b.Mode, b.ModeAt, mapper.Mirror, mapper.Drain, mapper.Moved, mapper.Skip)
	maxSubscriptions := c.between(b.MaxSubscriptions, b.MaxSubscriptionsAt, 1, mapper.MostSubscriptions)
	mirrorTTL := c.duration(b.MirrorTTL, b.MirrorTTLAt, time.Second)
	selectorBy := oneOf(c, b.SelectorBy, b.SelectorByAt, mapper.ByBridge, mapper.ByEndpoint, mapper.ByConsumer)
	delays := oneOf(c, b.Delays, b.DelaysAt, mapper.DelaysYes, mapper.DelaysNo, mapper.DelaysReplaced)
	subscriptions := c.handWritten(b)
	label := newLabel("queue", b.Label, b.At).literalIf(b.Literal)
	label.asserts = b.Subscriptions != nil || b.Selector != nil
	return rule[mapper.QueueOptions]{label, func(o *mapper.QueueOptions) {
		setFrom(b.Owner, &o.Owner)
		setFrom(b.Twin, &o.Twin)
		setIf(b.SelectorBy != nil, &o.SelectorBy, selectorBy)
		setIf(b.Delays != nil, &o.Delays, delays)
		setIf(b.Selector != nil, &o.Selector, b.Selector)
		setIf(b.Subscriptions != nil, &o.Subscriptions, subscriptions)
		setIf(b.Mode != nil, &o.Mode, mode)
		setIf(b.MaxSubscriptions != nil, &o.MaxSubscriptions, maxSubscriptions)
		setIf(b.MirrorTTL != nil, &o.MirrorTTL, mirrorTTL)
	}}
}

// handWritten checks a queue's own selector and subscriptions, and returns the latter.
func (c *checker) handWritten(b queueBlock) []string {
	if b.Selector != nil {
		if _, err := topicside.ParseSelector(*b.Selector); err != nil {
			c.reject(b.SelectorAt, "Invalid selector", "In the selector, %v.", err)
		}
	}
	if b.Subscriptions == nil {
		return nil
	}
	for _, subscription := range *b.Subscriptions {
		if err := topicside.CheckSubscription(subscription); err != nil {
			c.reject(b.SubscriptionsAt, "Invalid subscription", "Solace's clients would refuse %q: %v.", subscription, err)
		}
	}
	return append([]string{}, *b.Subscriptions...)
}
