package assumptions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// object is something on the broker with a scratch name.
type object struct {
	kind *target.Kind
	name string
}

func (o object) String() string { return fmt.Sprintf("%s %q", o.kind.Name, o.name) }

// scratch makes and removes objects, and knows at all times which of them may exist.
// It is safe for concurrent use.
type scratch struct {
	client *semp.Client
	vpn    vpnName
	// grace is how long the answer to a creation is awaited after an interruption.
	grace time.Duration

	mu sync.Mutex
	// made is in the order of creation, in which a profile comes before its user.
	made []object
	// unanswered holds those whose creation may yet take effect.
	unanswered map[object]bool
}

// create sees its request through even if ctx ends, or a removal could overtake it.
func (s *scratch) create(ctx context.Context, o object, attributes semp.Object) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := retry.WithGrace(ctx, s.grace)
	defer cancel()
	attributes[o.kind.IDs[0]] = o.name
	err := s.client.Create(ctx, s.vpn.path(semp.Config, o.kind), attributes)
	if semp.Is(err, semp.CodeAlreadyExists) {
		err = nil // the client sent it again, having lost the first answer
	}
	if !answeredBySEMP(err) {
		s.note(o, err != nil)
	}
	return err
}

func (s *scratch) note(o object, unanswered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.made = append(s.made, o)
	if s.unanswered == nil {
		s.unanswered = map[object]bool{}
	}
	s.unanswered[o] = unanswered
}

// remaining returns the objects that may exist, newest first.
func (s *scratch) remaining() []object {
	s.mu.Lock()
	defer s.mu.Unlock()
	objects := slices.Clone(s.made)
	slices.Reverse(objects)
	return objects
}

var errMayYetAppear = errors.New("the request to create it was never answered, so it may yet appear")

// remove succeeds only if the object is gone for good, and reports whether it was there.
func (s *scratch) remove(ctx context.Context, o object) (existed bool, err error) {
	err = s.client.Delete(ctx, s.vpn.path(semp.Config, o.kind, o.name))
	s.mu.Lock()
	defer s.mu.Unlock()
	missing := semp.Is(err, semp.CodeNotFound)
	switch {
	case missing && s.unanswered[o]:
		return false, errMayYetAppear
	case err != nil && !missing:
		return false, err
	}
	s.made = slices.DeleteFunc(s.made, func(other object) bool { return other == o })
	return !missing, nil
}
