package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/mapper"
)

// Exchange is an exchange and its topics.
type Exchange struct {
	Name     string                `json:"name"`
	Type     amqpside.ExchangeType `json:"type"`
	Internal bool                  `json:"internal"`
	// Topic is where its producers should publish instead. If Keyed, the words of the
	// routing key follow as further levels. It is empty for a plugin exchange, for an
	// internal one at which no message starts, and where only TopicTemplate can tell.
	Topic string `json:"topic"`
	Keyed bool   `json:"keyed"`
	// KeyTemplate is the promise about its keys. TopicTemplate has the root in it.
	KeyTemplate   string `json:"key_template,omitempty"`
	TopicTemplate string `json:"topic_template,omitempty"`
	// ConfusedWith is the exchange that has the topics that this one would have.
	ConfusedWith string `json:"confused_with,omitempty"`
	Alternate    string `json:"alternate_exchange,omitempty"`
	// Bindings are those that lead to it from other exchanges.
	Bindings []Binding `json:"bindings"`

	// template is TopicTemplate and KeyTemplate, parsed.
	template mapper.Template
	// gaveWay is set if its topics are another's, whether or not anything would use them.
	gaveWay bool
}

func exchanges(p *mapper.VhostPlan) []Exchange {
	used, inlets := map[string]bool{}, map[string][]Binding{}
	for _, b := range p.Source.Bindings {
		if !p.Router.Connects(b) {
			continue
		}
		used[b.Source] = true
		if b.ToExchange {
			used[b.Destination], inlets[b.Destination] = true, append(inlets[b.Destination], newBinding(b))
		}
	}
	for _, x := range p.Exchanges {
		used[p.Router.Alternate(x.Name)] = true
	}
	listed := []Exchange{}
	for _, x := range p.Source.Exchanges {
		if used[x.Name] || !strings.HasPrefix(x.Name, "amq.") {
			e := newExchange(p, x)
			e.Bindings = list(inlets[x.Name])
			listed = append(listed, e)
		}
	}
	return listed
}

func newExchange(p *mapper.VhostPlan, x amqpside.Exchange) Exchange {
	e := Exchange{Name: x.Name, Type: x.Type, Internal: x.Internal, Alternate: p.Router.Alternate(x.Name)}
	if !x.Modelled() || !p.Router.IsEntry(x.Name) {
		return e
	}
	planned := p.Exchange(x.Name)
	e.KeyTemplate, e.gaveWay = planned.KeyTemplate, !planned.HasTopics()
	if !planned.Layout.Has(mapper.WordLevel) && !planned.Layout.Has(mapper.HeaderLevel) {
		e.Topic, e.Keyed = planned.Topic, planned.Keyed
	}
	if planned.Templated() {
		e.TopicTemplate, e.template = planned.Layout.String(), planned.Layout
	}
	if i := slices.IndexFunc(p.Confusions, func(c mapper.Confusion) bool { return c.Exchange == x.Name }); i >= 0 {
		e.ConfusedWith = p.Confusions[i].Other
	}
	return e
}

// promises words what the config promises about the keys of an exchange.
func promises(vhost string, x mapper.ExchangePlan) (assumptions []string) {
	subject := fmt.Sprintf("keys published to exchange %q in vhost %q", x.Name, vhost)
	if x.KeyTemplate != "" {
		assumptions = append(assumptions, subject+" have the form "+x.KeyTemplate)
	}
	if x.MaxKeyWords > 0 {
		assumptions = append(assumptions, fmt.Sprintf("%s have at most %d words", subject, x.MaxKeyWords))
	}
	return assumptions
}

// keyPromises words the key templates of the exchanges from which messages may come to a queue.
func (v *Vhost) keyPromises(q *Queue) (assumptions []string) {
	for _, x := range v.Exchanges {
		if promised := v.promised[x.Name]; len(promised) > 0 && v.fedBy(x.Name)[q.Name] {
			assumptions = append(assumptions, promised...)
		}
	}
	return assumptions
}

const suggestionLead = "These templates let subscriptions take the place of selectors and the bridge. Append them to the config:"

// suggestedConfig gathers the templates that a vhost's findings advise, as lines of config.
func suggestedConfig(vhost string, found []findings.Finding) []string {
	var suggestions []findings.Suggestion
	for _, f := range found {
		suggestions = append(suggestions, f.Suggestions...)
	}
	if len(suggestions) == 0 {
		return nil
	}
	slices.SortFunc(suggestions, func(a, b findings.Suggestion) int { return strings.Compare(a.Exchange, b.Exchange) })
	return config.VhostBlock(vhost, mapped(slices.Compact(suggestions), func(s findings.Suggestion) config.Block {
		return config.ExchangeBlock(s.Exchange, s.Attribute())
	})).Lines()
}

func (x Exchange) kind() string {
	if x.Internal {
		return string(x.Type) + ", internal"
	}
	return string(x.Type)
}

// topicFact tells where the exchange's producers should publish instead. It is literal if there is such a place.
func (x Exchange) topicFact() fact {
	none := func(why string) fact { return fact{Label: "topic", Text: "none: " + why} }
	switch {
	case x.TopicTemplate != "":
		return fact{"topic", x.TopicTemplate, true}
	case x.Keyed:
		return fact{"topic", x.Topic + keySuffix, true}
	case x.Topic != "":
		return fact{"topic", x.Topic, true}
	case x.ConfusedWith != "":
		return none(fmt.Sprintf("its topics could be confused with those of exchange %q", x.ConfusedWith))
	case x.Internal:
		return none("it has no producers")
	case x.gaveWay:
		return none("nothing is bound to it, and its topics would be another exchange's")
	default:
		return none("a plugin does its routing")
	}
}

// keyFacts has the promise about its keys, if there is one.
func (x Exchange) keyFacts() []fact {
	if x.KeyTemplate == "" {
		return nil
	}
	return []fact{{"key", x.KeyTemplate, true}}
}

func (x Exchange) linkFacts() []fact {
	facts := labelledLiterals("bound to", describeBindings(x.Bindings))
	if x.Alternate != "" {
		facts = append(facts, fact{"alternate", x.Alternate, true})
	}
	return facts
}

func (x Exchange) facts() []fact {
	return slices.Concat([]fact{x.topicFact()}, x.keyFacts(), x.linkFacts())
}

const (
	keySuffix    = "/<key words>"
	keyNote      = "<key words> stands for the routing key, with a level for each word."
	wholeKeyNote = "{key} stands for the routing key, with a level for each word."
	wordNote     = "A name that both key and topic have stands for that word of the routing key."
	headerNote   = "{header.NAME} stands for that header's value: a string as text, the integer 1 as =1, true as =true, and - if the header is absent."
	escapeNote   = "In a level, % / * > and control characters are written as %25 %2F %2A %3E and so on, and an empty one is %. Spaces and all else stay as they are."
	// headerEscapeNote follows escapeNote.
	headerEscapeNote = "A header's first character is escaped too, unless it is an ASCII letter or a digit: -x is %2Dx. The float 1 is =1.0, and void is =null."
	startEscapeNote  = "Where # _ $ or ! would start the topic, it is escaped too."
	propertiesNote   = "Send the headers as properties too: consumers and selectors on the target do not read them from the topic."
)

// notes explain the placeholders in the topics of some exchanges.
func notes(exchanges ...Exchange) (notes []string) {
	add := func(note string, applies func(Exchange) bool) {
		if slices.ContainsFunc(exchanges, applies) {
			notes = append(notes, note)
		}
	}
	add(keyNote, func(x Exchange) bool { return x.Keyed && x.TopicTemplate == "" })
	add(wholeKeyNote, func(x Exchange) bool { return x.template.Has(mapper.KeyLevels) })
	add(wordNote, func(x Exchange) bool { return x.template.Has(mapper.WordLevel) })
	add(headerNote, Exchange.hasHeaderLevels)
	add(escapeNote, Exchange.hasPlaceholders)
	add(headerEscapeNote, Exchange.hasHeaderLevels)
	add(startEscapeNote, Exchange.startsWithPlaceholder)
	return notes
}

func (x Exchange) hasHeaderLevels() bool { return x.template.Has(mapper.HeaderLevel) }

func (x Exchange) hasPlaceholders() bool {
	return x.hasHeaderLevels() || x.template.Has(mapper.WordLevel) || x.template.Has(mapper.KeyLevels)
}

func (x Exchange) startsWithPlaceholder() bool { return strings.HasPrefix(x.TopicTemplate, "{") }

// recipe tells a producer all that it takes to write the exchange's topics.
func (x Exchange) recipe() (steps []string) {
	if x.TopicTemplate == "" {
		steps = notes(x)
	}
	for _, level := range x.template.Levels {
		switch level.Kind {
		case mapper.WordLevel:
			steps = append(steps, fmt.Sprintf("%s is word %d of the routing key.", level, 1+x.template.Position(level.Text)))
		case mapper.HeaderLevel:
			steps = append(steps, fmt.Sprintf("%s is the value of header %q.", level, level.Text))
		case mapper.KeyLevels:
			steps = append(steps, wholeKeyNote)
		case mapper.FixedLevel:
		}
	}
	switch {
	case x.hasHeaderLevels():
		steps = append(steps, headerNote, escapeNote, headerEscapeNote, propertiesNote)
	case x.hasPlaceholders():
		steps = append(steps, escapeNote)
	}
	if x.startsWithPlaceholder() {
		steps = append(steps, startEscapeNote)
	}
	if x.KeyTemplate != "" {
		steps = append(steps, fmt.Sprintf("The subscriptions count on keys of the form %s. Keep publishing any other on RabbitMQ.", x.KeyTemplate))
	}
	return steps
}
