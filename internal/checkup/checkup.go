// Package checkup holds what doctor finds out about a broker. It talks to none.
package checkup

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
}

// Reply is an answer as the broker gave it.
type Reply struct {
	Request string `json:"request"`
	Answer  string `json:"answer"`
}
