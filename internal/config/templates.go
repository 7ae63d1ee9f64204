package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside"
)

// templateLines holds where an exchange block gives "key" and "topic", by those names.
type templateLines map[string]hcl.Range

// checkTemplates finds what is wrong with a block's templates whichever exchanges it matches.
func (c *checker) checkTemplates(b exchangeBlock, own mapper.ExchangeOptions) templateLines {
	lines := templateLines{}
	note := func(attribute string, text *string, at hcl.Range) {
		if text == nil {
			return
		}
		lines[attribute] = at
		if *text == "" {
			c.reject(at, "Empty template", "Write one, or leave %s out.", attribute)
		}
	}
	note("key", b.Key, b.KeyAt)
	note("topic", b.Topic, b.TopicAt)

	_, err := own.Template()
	if own.KeyTemplate == "" && own.TopicTemplate != "" { // another block may name its words
		err = mapper.CheckTopicTemplate(own.TopicTemplate)
	}
	if fault, found := errors.AsType[*mapper.TemplateError](err); found {
		c.reject(lines[fault.Attribute], "Invalid template", "In the %v.", fault)
	}
	return lines
}

// HasTemplates reports whether any block has a key or a topic.
func (c *Config) HasTemplates() bool {
	return slices.ContainsFunc(c.scopes, func(s scope) bool {
		return slices.ContainsFunc(s.exchanges, func(r rule[mapper.ExchangeOptions]) bool { return len(r.templates) > 0 })
	})
}

// dropInvalidTemplates lets a vhost be planned although an application has declared
// an exchange whose blocks do not fit together. InvalidTemplates tells of those.
func dropInvalidTemplates(exchanges map[string]mapper.ExchangeOptions) {
	for name, o := range exchanges {
		if _, err := o.Template(); err != nil {
			o.KeyTemplate, o.TopicTemplate = "", ""
			exchanges[name] = o
		}
	}
}

// exchangeAsWritten applies the blocks that match an exchange, and tells which lines have the say.
func (c *Config) exchangeAsWritten(vhost, exchange string) (o mapper.ExchangeOptions, lines templateLines) {
	lines = templateLines{}
	for _, s := range c.scopes {
		if !s.matches(vhost) {
			continue
		}
		for _, r := range s.exchanges {
			if r.matches(exchange) {
				r.apply(&o)
				maps.Copy(lines, r.templates)
			}
		}
	}
	return o, lines
}

// TemplateProblem is something wrong with a template that shows only beside a topology.
type TemplateProblem struct {
	Vhost string
	// Exchanges are those whose templates cause it, or their lack of one.
	Exchanges       []string
	Summary, Detail string
	attribute       string
}

// InvalidTemplates finds the exchanges whose key, topic, return and max_key_words come from
// blocks that do not fit together. Options gives them no templates.
func (c *Config) InvalidTemplates(v *amqpside.Vhost) (problems []TemplateProblem) {
	if !c.HasTemplates() {
		return nil
	}
	for _, x := range v.Exchanges {
		o, _ := c.exchangeAsWritten(v.Name, x.Name)
		_, err := o.Template()
		if fault, found := errors.AsType[*mapper.TemplateError](err); found {
			problems = append(problems, TemplateProblem{
				Vhost: v.Name, Exchanges: []string{x.Name}, attribute: fault.Attribute, Summary: "Invalid template",
				Detail: fmt.Sprintf("The blocks that match exchange %q do not fit together. In the %v.", x.Name, fault),
			})
		}
	}
	return problems
}

// PlannedProblems finds the templates that do not suit the topology which they were planned for.
func PlannedProblems(p *mapper.VhostPlan) (problems []TemplateProblem) {
	add := func(summary, detail string, exchanges ...string) {
		problems = append(problems, TemplateProblem{Vhost: p.Name, Exchanges: exchanges, attribute: "topic", Summary: summary, Detail: detail})
	}
	for _, c := range p.Confusions {
		add("Topics could be confused", fmt.Sprintf("The topic %q could be of exchange %q or of exchange %q. Tell them apart by a fixed level.",
			c.Topic, c.Other, c.Exchange), c.Exchange, c.Other)
	}
	for _, u := range droppedWordsRead(p) {
		add("Dropped word is read", u.describe(), u.Exchange)
	}
	for _, x := range p.Exchanges {
		if topics := x.AllTopics(); x.Templated() && len(topics) > 0 && !topicside.Fits(topics[0]) {
			add("Invalid template", fmt.Sprintf("Behind the root, every topic of exchange %q would be over Solace's %d bytes or %d levels. Shorten one of the two.",
				x.Name, topicside.MaxTopicBytes, topicside.MaxTopicLevels), x.Name)
		}
		lacksKey := x.Templated() && x.HasTopics() && !x.Keyed && x.Layout.Key == nil
		if x.Return && lacksKey && p.ReadsKey(x.Name) {
			add("Template cannot be reversed", fmt.Sprintf("Exchange %q, or one that it leads to, routes by the key, and the return path "+
				"could not restore that from the topic. End the topic in {key}, or remove return.", x.Name), x.Name)
		}
	}
	return problems
}

// readWord is a word that a template drops, with the first queue that needs it.
type readWord struct {
	mapper.Untold
	queue  string
	others int
}

func droppedWordsRead(p *mapper.VhostPlan) (words []*readWord) {
	type word struct {
		exchange string
		level    mapper.TopicLevel
	}
	listed := map[word]*readWord{}
	for _, q := range p.Queues {
		for _, u := range q.Untold {
			switch w := (word{u.Exchange, u.Lacks}); {
			case u.Lacks.Kind == mapper.HeaderLevel: // the bridge or a selector reads it, as without a template
			case listed[w] != nil:
				listed[w].others++
			default:
				listed[w] = &readWord{Untold: u, queue: q.Name}
				words = append(words, listed[w])
			}
		}
	}
	return words
}

func (w *readWord) describe() string {
	queues := fmt.Sprintf("queue %q", w.queue)
	if w.others > 0 {
		queues += fmt.Sprintf(" (%d queues need it)", w.others+1)
	}
	return fmt.Sprintf("The topic of exchange %q drops %s, which the binding %q on exchange %q reads for %s. Add that level.",
		w.Exchange, w.Lacks, w.Binding.RoutingKey, w.Binding.Source, queues)
}

// TemplateProblems finds all that is wrong with the templates of a vhost.
func (c *Config) TemplateProblems(p *mapper.VhostPlan) []TemplateProblem {
	return append(c.InvalidTemplates(p.Source), PlannedProblems(p)...)
}

// Reject reports problems as Load does, each at its template's line. It returns nil for none.
func (c *Config) Reject(problems []TemplateProblem) error {
	const shown = 20 // one glob can be wrong for thousands of exchanges
	if len(problems) == 0 {
		return nil
	}
	var diagnostics hcl.Diagnostics
	for _, p := range problems[:min(shown, len(problems))] {
		summary := fmt.Sprintf("%s in vhost %q", p.Summary, p.Vhost)
		diagnostics = append(diagnostics, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: p.Detail, Subject: c.lineOf(p)})
	}
	err := render(c.path, c.masked, diagnostics)
	if len(problems) > shown {
		return &Error{fmt.Sprintf("%v\n\nAnd %d more.", err, len(problems)-shown)}
	}
	return err
}

// lineOf is nil for a template that only the journal has.
func (c *Config) lineOf(p TemplateProblem) *hcl.Range {
	for _, exchange := range p.Exchanges {
		_, lines := c.exchangeAsWritten(p.Vhost, exchange)
		if at, given := lines[p.attribute]; given {
			return &at
		}
	}
	return nil
}
