package services

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Find returns the service of that name. Its error suggests what may have been meant.
func (e *Estate) Find(name string) (*Service, error) {
	if s := e.Service(name); s != nil {
		return s, nil
	}
	for _, q := range e.Queues {
		if q.Name != name {
			continue
		}
		if len(q.ConsumedBy) == 0 {
			return nil, fmt.Errorf("%q is a queue that no service is known to consume (its role is %q): give it to one with queues = [...] in a service block", name, q.Role)
		}
		return nil, fmt.Errorf("%q is a queue: did you mean the service %q, which consumes it?", name, q.ConsumedBy[0].Service)
	}
	if len(e.Services) == 0 {
		return nil, fmt.Errorf("no service is named %q: none was found at all", name)
	}
	likeness := func(s *Service) float64 {
		if slices.Contains(s.Connections, name) || slices.Contains(s.Users, name) {
			return 1
		}
		return levenshtein.Match(strings.ToLower(name), strings.ToLower(s.Name), nil)
	}
	nearest := slices.MaxFunc(e.Services, func(a, b *Service) int { return cmp.Compare(likeness(a), likeness(b)) })
	return nil, fmt.Errorf("no service is named %q: the nearest is %q, and `topicbridge services` lists them all", name, nearest.Name)
}
