package migration

import (
	"context"
	"slices"
)

// Leaving lists the queues of the steps whose consumers are to be on the target afterwards.
func (c *Cutover) Leaving() []string {
	var leaving []string
	for _, s := range c.Steps {
		for _, name := range s.Queues {
			if q := c.plan.Queue(name); q != nil && q.Mode.OnTarget() {
				leaving = append(leaving, name)
			}
		}
	}
	slices.Sort(leaving)
	return slices.Compact(leaving)
}

// LeavesForSandbox reports whether the steps would put originals where a restart loses them.
func (c *Cutover) LeavesForSandbox(ctx context.Context) (bool, error) {
	if len(c.Leaving()) == 0 {
		return false, nil
	}
	return c.survey.admin.IsSandbox(ctx)
}
