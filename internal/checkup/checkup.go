// Package checkup holds what doctor finds out about a broker. It talks to none.
package checkup

import "github.com/topicbridge/topicbridge/internal/prose"

// Outcome is how a check ended. The zero value is none of them, and never passes.
type Outcome string

// The outcomes.
const (
	Pass       Outcome = "pass"
	Fail       Outcome = "fail"
	NotChecked Outcome = "not_checked"
)

// Check is one question put to a broker, and its answer.
type Check struct {
	// ID is stable, for scripts and the manual.
	ID string `json:"id"`
	// Claim is what holds if the check passes.
	Claim   string  `json:"claim"`
	Outcome Outcome `json:"outcome"`
	// Observed is what the broker did or, if the check was not made, why not.
	Observed string `json:"observed,omitempty"`
	// Needed tells whether this plan depends on the claim.
	Needed bool `json:"needed"`
	// Consequence is what becomes of this plan if the claim is false.
	Consequence string  `json:"consequence,omitempty"`
	Fix         string  `json:"fix,omitempty"`
	Replies     []Reply `json:"replies,omitempty"`
	// RepliesLeftOut counts earlier ones that there was no room for.
	RepliesLeftOut int `json:"replies_left_out,omitempty"`
	// Notes are what a pass still means for this plan.
	Notes []string `json:"notes,omitempty"`
}

// Passed returns the check as one that holds.
func (c Check) Passed(observed string) Check {
	c.Outcome, c.Observed, c.Fix = Pass, observed, ""
	return c
}

// Failed returns the check as one that does not hold.
func (c Check) Failed(observed, fix string) Check {
	c.Outcome, c.Observed, c.Fix = Fail, observed, fix
	return c
}

// Skipped returns the check as one that was not made.
func (c Check) Skipped(o Obstacle) Check {
	c.Outcome, c.Observed, c.Fix = NotChecked, o.Why, o.Fix
	return c
}

// Obstacle is what keeps checks from being made. The zero value is none.
type Obstacle struct{ Why, Fix string }

// RunAgain is the fix for an obstacle that tells what is wrong.
const RunAgain = "Mend that, and run doctor again."

// NoPlan is in the way of every check that needs the plan.
var NoPlan = Obstacle{Why: "there is no plan without the topology", Fix: "Run doctor again once rabbitmq.topology passes."}

// ObstacleOf is for an error that keeps a check from being made, and says nothing of its claim.
func ObstacleOf(err error) Obstacle { return Obstacle{Why: err.Error(), Fix: RunAgain} }

// Blocks reports whether there is an obstacle.
func (o Obstacle) Blocks() bool { return o.Why != "" }

// After is the obstacle that a check which has not passed is to those that build on it.
func After(c Check, why string) Obstacle {
	if c.Outcome == NotChecked {
		return Obstacle{Why: c.Observed, Fix: c.Fix}
	}
	return Obstacle{Why: why, Fix: "Mend " + c.ID + ", and run doctor again."}
}

// Some is how a check lists things: the first few, and a count of the rest.
func Some(items []string) string {
	const most = 4
	return prose.AtMost(items, most)
}

// Reply is an answer as the broker gave it.
type Reply struct {
	Request string `json:"request"`
	Answer  string `json:"answer"`
}
