package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Obstacle is why a change is not made.
type Obstacle string

// The obstacles.
const (
	NeedsRights Obstacle = "needs more rights"
	NoRoom      Obstacle = "meets a limit of the broker"
	Waits       Obstacle = "waits for another change"
	// StaleTopics keeps a new username from an ACL profile that allows more than the plan.
	StaleTopics Obstacle = "waits for apply --prune to take unplanned topics off its ACL profile"
)

// RefusedError is Apply's answer to a change that says nothing against changes of other kinds.
type RefusedError struct {
	Obstacle Obstacle
	Err      error
}

func (e RefusedError) Error() string { return e.Err.Error() }
func (e RefusedError) Unwrap() error { return e.Err }

// Held is a change that was not made.
type Held struct {
	Change
	Obstacle Obstacle
	// Cause is the broker's answer, if this very change was tried.
	Cause error
	// Request is set if somebody with more rights can make it.
	Request Request
}

// Holdback sets aside the changes to one broker that cannot be made, and those that
// depend on them, so that the rest can go on. The zero value is ready to use.
type Holdback struct {
	Held []Held
	// missing holds the objects that were not created, and unready those that are not as planned.
	missing map[string]bool
	unready map[string]Obstacle
	// unsubscribed holds the queues that lack a planned subscription.
	unsubscribed map[string]bool
	// refused spares the broker the requests that are like one that it has refused.
	refused map[likeness]Obstacle
}

type likeness struct {
	vpn    string
	kind   *Kind
	action Action
}

func likenessOf(c Change) likeness { return likeness{c.Resource.vpn(), c.Resource.Kind, c.Action} }

func (h *Holdback) prepare() {
	if h.missing == nil {
		h.missing, h.unsubscribed = map[string]bool{}, map[string]bool{}
		h.unready, h.refused = map[string]Obstacle{}, map[likeness]Obstacle{}
	}
}

// Keep takes note of the removals among the changes, none of which will be made.
func (h *Holdback) Keep(changes []Change) {
	h.prepare()
	for _, c := range changes {
		if c.Action == Remove && c.Resource.Parent.Kind == ACLProfile {
			h.unready[c.Resource.Parent.key()] = StaleTopics
		}
	}
}

// Admit reports whether a change is worth trying with these rights, and otherwise holds it.
// Changes must come in their order.
func (h *Holdback) Admit(admin Admin, rights Rights, c Change) bool {
	h.prepare()
	obstacle := h.awaited(c)
	if obstacle == "" {
		obstacle = h.refused[likenessOf(c)]
	}
	if obstacle == "" && rights.Forbid(c) {
		obstacle = NeedsRights
	}
	if obstacle != "" {
		h.hold(admin, Held{Change: c, Obstacle: obstacle})
	}
	return obstacle == ""
}

// Apply makes a change, or holds it. An error is one that would stop any other change too.
func (h *Holdback) Apply(ctx context.Context, admin Admin, c Change) (made bool, err error) {
	if !h.Admit(admin, Rights{}, c) {
		return false, nil
	}
	err = admin.Apply(ctx, c)
	refusal, refused := errors.AsType[RefusedError](err)
	if !refused {
		return err == nil, err
	}
	h.refused[likenessOf(c)] = refusal.Obstacle
	h.hold(admin, Held{Change: c, Obstacle: refusal.Obstacle, Cause: refusal.Err})
	return false, nil
}

// awaited tells whether the change depends on one that is held.
func (h *Holdback) awaited(c Change) Obstacle {
	for r := c.Resource; r != nil; r = r.Parent {
		if h.missing[r.key()] {
			return Waits
		}
	}
	r := c.Resource
	if dead, redirects := c.To[DeadMsgQueue].(string); redirects && h.missing[r.sibling(Queue, dead).key()] {
		return Waits
	}
	// The missing one may be its replacement. A mirror can do without both, but producers on the target feed any other.
	if c.Action == Remove && h.unsubscribed[r.Parent.key()] && r.Parent.Role != Mirror {
		return Waits
	}
	if r.Kind != ClientUsername {
		return ""
	}
	// With any other profile, or one that is not as planned, it could do more than its user may.
	for _, profile := range r.profiles() {
		if obstacle := h.unready[profile.key()]; obstacle != "" {
			return obstacle
		}
	}
	return ""
}

func (h *Holdback) hold(admin Admin, held Held) {
	if held.Obstacle == NeedsRights {
		held.Request, _ = admin.Request(held.Change)
	}
	h.Held = append(h.Held, held)
	r := held.Resource
	if held.Action == Create {
		h.missing[r.key()] = true
	}
	if held.Action == Create && r.Kind == Subscription {
		h.unsubscribed[r.Parent.key()] = true
	}
	h.unready[r.key()] = Waits
	if r.Parent != nil && r.Parent.Kind == ACLProfile {
		h.unready[r.Parent.key()] = Waits
	}
}

// HasEssential reports whether the bridge lacks part of its plan for want of the held changes.
func HasEssential(held []Held) bool {
	return slices.ContainsFunc(held, func(h Held) bool { return h.Essential() })
}

// Err sums up what is held, or is nil if nothing is.
func (h *Holdback) Err() error {
	if len(h.Held) == 0 {
		return nil
	}
	first := h.Held[max(0, slices.IndexFunc(h.Held, func(h Held) bool { return h.Essential() }))]
	text := fmt.Sprintf("%s %s", first.Resource, first.Obstacle)
	if first.Cause != nil {
		text += fmt.Sprintf(" (%v)", first.Cause)
	}
	if others := len(h.Held) - 1; others > 0 {
		text += fmt.Sprintf(", and %d more cannot be made", others)
	}
	return errors.New(text + ": `topicbridge apply --dry-run` tells what to do")
}
