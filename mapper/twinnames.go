package mapper

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/topicside"
)

// TwinError tells why a queue's twin cannot have the name that its options give it.
type TwinError struct {
	Vhost, Queue string
	Err          error
}

func (e *TwinError) Error() string { return e.Err.Error() }

func (e *TwinError) Unwrap() error { return e.Err }

// reservedLevel matches the names of the bridge's own queues, behind any root, and of the
// scratch queues that commands remove when they find them left over.
var reservedLevel = regexp.MustCompile(`(^|/)topicbridge($|[./-])`)

// CheckTwinName tells why no twin can be given that name.
func CheckTwinName(name string) error {
	if err := topicside.CheckQueueName(name); err != nil {
		return fmt.Errorf("%q is no legal name for a queue on Solace: %w", name, err)
	}
	if reservedLevel.MatchString(name) {
		return fmt.Errorf("%q has a level that starts with the word topicbridge, which marks the bridge's own queues", name)
	}
	return nil
}

// CheckTwins holds each Twin to a legal name that no other twin in its Message VPN can have.
// It reads no topology, since applications may declare a queue at any time. Its error is a *TwinError.
func (o Options) CheckTwins() error {
	vhosts := slices.Sorted(maps.Keys(o.Vhosts))
	for _, vhost := range vhosts {
		if err := o.checkTwinsOf(vhost); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) checkTwinsOf(vhost string) error {
	twins := o.Vhosts[vhost].twins()
	if len(twins) == 0 {
		return nil
	}
	neighbours := o.neighbours(vhost)
	given := map[string]string{} // a queue's description, by its twin's name
	for _, other := range neighbours {
		for queue, twin := range o.Vhosts[other].twins() {
			given[twin] = fmt.Sprintf("queue %q in vhost %q, which shares the Message VPN", queue, other)
		}
	}
	for _, queue := range slices.Sorted(maps.Keys(twins)) {
		twin := twins[queue]
		err := CheckTwinName(twin)
		for _, other := range neighbours {
			if strings.HasPrefix(twin, o.Vhosts[other].Naming.Root+"/") {
				err = fmt.Errorf("%q is under the root of vhost %q, which shares the Message VPN and has all those names", twin, other)
			}
		}
		if given[twin] != "" {
			err = fmt.Errorf("%q is also the twin of %s", twin, given[twin])
		}
		if err != nil {
			return &TwinError{vhost, queue, fmt.Errorf("twin of queue %q in vhost %q: %w", queue, vhost, err)}
		}
		given[twin] = fmt.Sprintf("queue %q", queue)
	}
	return nil
}

// twins returns the names that the options choose, by queue.
func (o VhostOptions) twins() map[string]string {
	twins := map[string]string{}
	for queue, options := range o.Queues {
		if options.Twin != "" {
			twins[queue] = options.Twin
		}
	}
	return twins
}

// chosenNames is the set of names that no twin gets by default.
func (o VhostOptions) chosenNames() map[string]bool {
	names := map[string]bool{}
	for _, name := range slices.AppendSeq(slices.Clone(o.TwinNames), maps.Values(o.twins())) {
		names[name] = true
	}
	return names
}
