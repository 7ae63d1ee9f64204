package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/hcltext"
	"github.com/topicbridge/topicbridge/mapper"
)

// label is a block's name or glob.
type label struct {
	kind, text string
	at         hcl.Range
	glob       *regexp.Regexp // nil for a plain name
	// asserts marks a block with subscriptions or a selector of its own.
	asserts bool
	// templates is for an exchange block.
	templates templateLines
}

var globSyntax = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func newLabel(kind, text string, at hcl.Range) label {
	l := label{kind: kind, text: text, at: at}
	if hcltext.IsGlob(text) {
		l.glob = regexp.MustCompile("(?s)^" + globSyntax.Replace(regexp.QuoteMeta(text)) + "$")
	}
	return l
}

// literalIf is for a name that has a glob's characters in it.
func (l label) literalIf(literal bool) label {
	if literal {
		l.glob = nil
	}
	return l
}

func (l label) matches(name string) bool {
	return l.text == name || l.glob != nil && l.glob.MatchString(name)
}

// strength orders blocks: a plain name overrides a glob wherever it stands.
func (l label) strength() int {
	if l.glob == nil {
		return 1
	}
	return 0
}

func (l label) String() string {
	return fmt.Sprintf("%s %q (%s:%d)", l.kind, l.text, l.at.Filename, l.at.Start.Line)
}

// scope is the top level of the file or a vhost block.
type scope struct {
	label
	target    *Target
	replies   *bool // nil unless it is given
	naming    func(*mapper.Naming)
	exchanges []rule[mapper.ExchangeOptions]
	queues    []rule[mapper.QueueOptions]
	twins     map[string]twinName // by queue
	waivers   []waiver
	services  []service
}

func (c *checker) scopes(top fileBlock) []scope {
	everywhere := vhostBlock{Label: "*", Replies: top.Replies, Target: top.Target, Naming: top.Naming, Exchanges: top.Exchanges, Queues: top.Queues, Waivers: top.Waivers, Services: top.Services}
	var scopes []scope
	for _, b := range append([]vhostBlock{everywhere}, top.Vhosts...) {
		s := scope{label: newLabel("vhost", b.Label, b.At).literalIf(b.Literal), target: c.target(b.Target), replies: b.Replies, naming: c.namingRule(b.Naming)}
		for _, x := range b.Exchanges {
			s.exchanges = append(s.exchanges, c.exchangeRule(x))
		}
		for _, q := range b.Queues {
			s.queues = append(s.queues, c.queueRule(q))
		}
		s.twins = c.twinNames(b.Queues)
		for _, w := range b.Waivers {
			s.waivers = append(s.waivers, c.waiver(w))
		}
		for _, service := range b.Services {
			s.services = append(s.services, c.service(service))
		}
		s.exchanges, s.queues = weakestFirst(s.exchanges), weakestFirst(s.queues)
		scopes = append(scopes, s)
	}
	return weakestFirst(scopes)
}

func weakestFirst[T interface{ strength() int }](blocks []T) []T {
	slices.SortStableFunc(blocks, func(a, b T) int { return a.strength() - b.strength() })
	return blocks
}

// Unused is a block that matches nothing.
type Unused struct {
	Block string
	// HandWritten is set if it holds subscriptions or a selector, which then go unchecked.
	HandWritten bool
}

// Options matches the blocks against a topology. It also describes the blocks
// that match nothing, which are likely typing mistakes.
func (c *Config) Options(t *amqpside.Topology) (options mapper.Options, unused []Unused) {
	options.Vhosts = map[string]mapper.VhostOptions{}
	used := map[hcl.Range]bool{}
	for _, s := range c.scopes {
		if s.glob == nil { // even if it is outside the topology, it may share a VPN
			options.Vhosts[s.text] = c.vhostOptions(&amqpside.Vhost{Name: s.text}, map[hcl.Range]bool{})
		}
	}
	for i := range t.Vhosts {
		options.Vhosts[t.Vhosts[i].Name] = c.vhostOptions(&t.Vhosts[i], used)
	}

	for _, s := range c.scopes {
		if !used[s.at] {
			if len(c.Source.Vhosts) == 0 { // otherwise it may be for another instance
				asserts := slices.ContainsFunc(s.queues, func(r rule[mapper.QueueOptions]) bool { return r.asserts })
				unused = append(unused, Unused{s.String(), asserts})
			}
			continue
		}
		unused = appendUnused(appendUnused(unused, s.exchanges, used), s.queues, used)
	}
	return options, unused
}

func appendUnused[T any](unused []Unused, rules []rule[T], used map[hcl.Range]bool) []Unused {
	for _, r := range rules {
		if !used[r.at] {
			unused = append(unused, Unused{r.String(), r.asserts})
		}
	}
	return unused
}

func (c *Config) vhostOptions(v *amqpside.Vhost, used map[hcl.Range]bool) mapper.VhostOptions {
	o := mapper.VhostOptions{Exchanges: map[string]mapper.ExchangeOptions{}, Queues: map[string]mapper.QueueOptions{}}
	o.TwinNames = c.chosenNames(v.Name)
	if t := c.Target(v.Name); t != nil {
		o.VPN, o.Broker = t.VPN, t.broker()
	}
	for _, s := range c.scopes {
		if !s.matches(v.Name) {
			continue
		}
		used[s.at] = true
		s.naming(&o.Naming)
		if s.replies != nil {
			o.Replies = *s.replies
		}
		for _, x := range v.Exchanges {
			applyRules(s.exchanges, x.Name, o.Exchanges, used)
		}
		for _, q := range v.Queues {
			applyRules(s.queues, q.Name, o.Queues, used)
		}
	}
	dropInvalidTemplates(o.Exchanges)
	return o
}

func applyRules[T any](rules []rule[T], name string, options map[string]T, used map[hcl.Range]bool) {
	for i := range rules {
		if r := &rules[i]; r.matches(name) {
			o := options[name]
			r.apply(&o)
			options[name], used[r.at] = o, true
		}
	}
}
