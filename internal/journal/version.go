package journal

import (
	"maps"
	"slices"
	"time"
)

// Version is one entry of the journal. The next may have another plan, or only
// record progress. The JSON of all but Plan is stored.
type Version struct {
	Number int64 `json:"number"`
	// Oldest is the first version that the tap's backlog may still need.
	Oldest int64 `json:"oldest"`
	// Since is the version that brought Plan. Markers name a plan by it.
	Since int64 `json:"since"`
	Plan  *Plan `json:"-"`
	// ReadAt is a time at which the tap is known to have missed nothing but what Blind lists.
	ReadAt time.Time `json:"read_at"`

	// Flushed is the last plan for which the tap was bound and all older messages have left it.
	Flushed int64 `json:"flushed"`
	// LowFlushed and HighFlushed are the same for each of two levels.
	LowFlushed  int64 `json:"low_flushed"`
	HighFlushed int64 `json:"high_flushed"`
	// Reached is the plan of the messages at the tap's head. A priority in Ahead has got further.
	Reached int64           `json:"reached"`
	Ahead   map[uint8]int64 `json:"ahead,omitempty"`
	// Untapped is set while there is no tap because untap removed it.
	Untapped bool `json:"untapped,omitempty"`

	// Covered holds the moved queues that the tap has fed without a gap since their legacy
	// queues were last empty. What their bindings bring those again is a duplicate.
	Covered map[string]bool `json:"covered,omitempty"`
	Blind   []Blind         `json:"blind,omitempty"`

	// format1 is set on what an earlier release stored.
	format1 bool
}

// Settled reports whether the tap has the plan's bindings, and nothing from before it.
func (v *Version) Settled() bool { return v.Flushed == v.Since }

// Migrated reports whether the version is of the current format.
func (v *Version) Migrated() bool { return !v.format1 }

// PlanAt names the plan of the next message in the tap that has the priority.
func (v *Version) PlanAt(priority uint8) int64 { return max(v.Reached, v.Ahead[priority]) }

// SetPlan puts a plan in effect, if it is another.
func (v *Version) SetPlan(p *Plan) {
	last := v.Plan
	if p == last {
		return
	}
	v.Plan, v.Since = p, v.Number
	if len(v.Covered) == 0 {
		return
	}
	before, now := last.LegacyBindings(), p.LegacyBindings()
	maps.DeleteFunc(v.Covered, func(queue string, _ bool) bool {
		return p.Stages[queue] != Moved || len(Without(now[queue], before[queue])) > 0
	})
}

// Cover is for moved queues whose legacy queues were found empty after the tap had settled.
func (v *Version) Cover(queues []string) {
	for _, queue := range queues {
		blind := slices.ContainsFunc(v.Blind, func(b Blind) bool { return b.Queue == queue && b.Open() })
		if v.Plan.Stages[queue] == Moved && !blind {
			v.Covered[queue] = true
		}
	}
}

// Reflush asks for markers, although the plan stays the same.
func (v *Version) Reflush() { v.Since = v.Number }

// ForgetBacklog is for a tap that has no messages of an earlier plan, or cannot tell them apart.
func (v *Version) ForgetBacklog() {
	v.Oldest, v.Reached = v.Number, v.Since
	clear(v.Ahead)
}

// successor returns a version to edit, which shares only the plan.
func (v *Version) successor(number int64) *Version {
	next := *v
	next.Number, next.format1 = number, false
	next.Ahead, next.Covered, next.Blind = map[uint8]int64{}, map[string]bool{}, slices.Clone(v.Blind)
	maps.Copy(next.Ahead, v.Ahead)
	maps.Copy(next.Covered, v.Covered)
	return &next
}

// sameAs reports whether appending v after last would say nothing new.
func (v *Version) sameAs(last *Version) bool {
	return last.Migrated() && v.Plan == last.Plan && v.Since == last.Since && v.Flushed == last.Flushed && v.Reached == last.Reached &&
		v.LowFlushed == last.LowFlushed && v.HighFlushed == last.HighFlushed &&
		v.Untapped == last.Untapped && maps.Equal(v.Ahead, last.Ahead) && maps.Equal(v.Covered, last.Covered) && slices.Equal(v.Blind, last.Blind)
}

// Versions are those that are still needed, oldest first. They never change.
type Versions []*Version

// Newest is nil if there are none. Its plan is the plan in effect.
func (vs Versions) Newest() *Version {
	if len(vs) == 0 {
		return nil
	}
	return vs[len(vs)-1]
}

// Plan returns the plan in effect, or nil.
func (vs Versions) Plan() *Plan {
	if len(vs) == 0 {
		return nil
	}
	return vs.Newest().Plan
}

// Plans returns the last version of each plan.
func (vs Versions) Plans() (last Versions) {
	for i, v := range vs {
		if i == len(vs)-1 || vs[i+1].Since != v.Since {
			last = append(last, v)
		}
	}
	return last
}

// Preview returns the version that an Update with the edit would append.
func (vs Versions) Preview(edit func(next *Version, base Versions)) *Version {
	return successorOf(vs, func(next *Version) { edit(next, vs) })
}

// Knows reports whether some version has the plan that a marker names.
func (vs Versions) Knows(since int64) bool {
	return slices.ContainsFunc(vs, func(v *Version) bool { return v.Since == since })
}
