package broker

import (
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/topic"
)

// ACLExceptions returns the topics for which an ACL profile does the opposite
// of its default action. Each is named "smf,TOPIC" or "mqtt,TOPIC".
func (v *VPN) ACLExceptions(profile string) (publish, subscribe *Table[struct{}], err error) {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	if _, err := v.ACLProfiles.get(profile); err != nil {
		return nil, nil, err
	}
	return v.acls[profile].publish.table, v.acls[profile].subscribe.table, nil
}

type acl struct {
	publish, subscribe aclExceptions
}

type aclExceptions struct {
	table *Table[struct{}]
	index topic.Index[struct{}]
}

func (v *VPN) newACL() *acl {
	a := &acl{}
	for _, x := range []*aclExceptions{&a.publish, &a.subscribe} {
		x.table = newTable(&v.broker.mu, "topic exception", x.add, x.remove)
	}
	return a
}

func (x *aclExceptions) allows(byDefault Action, name string) bool {
	excepted := len(x.index.AppendMatches(nil, name)) > 0
	return (byDefault == Allow) != excepted
}

func (x *aclExceptions) add(name string, _ *struct{}) error {
	_, filter, _ := strings.Cut(name, ",")
	if err := topic.CheckSubscription(filter); err != nil {
		return fmt.Errorf("%w topic exception %q: it %w", ErrInvalid, filter, err)
	}
	for _, pattern := range exceptionPatterns(name) {
		x.index.Add(pattern, struct{}{})
	}
	return nil
}

func (x *aclExceptions) remove(name string) error {
	for _, pattern := range exceptionPatterns(name) {
		x.index.Remove(pattern, struct{}{})
	}
	return nil
}

// exceptionPatterns restates an exception with Solace's wildcards. The bridge has a reading of
// its own, which this one is there to check.
func exceptionPatterns(name string) []string {
	syntax, filter, _ := strings.Cut(name, ",")
	if syntax != "mqtt" {
		return []string{filter}
	}
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		if level == "+" {
			levels[i] = "*"
		}
	}
	last := len(levels) - 1
	if levels[last] != "#" {
		return []string{strings.Join(levels, "/")}
	}
	levels[last] = ">" // which, unlike "#", misses the parent level
	return []string{strings.Join(levels, "/"), strings.Join(levels[:last], "/")}
}
