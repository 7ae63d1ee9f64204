package mapper

// The planner's budgets, in steps of well under a microsecond.
const (
	baseBudget       = 4_000_000
	budgetPerBinding = 200
	// Keys longer than the default take a subscription for each length, and are
	// paid for apart: promising them must cost no other queue its subscriptions.
	// This spells out some 100,000 of them.
	longKeysBudget = 16_000_000
)

// budget bounds the planner's work, so that no topology can hang it. Running
// out costs subscriptions, never correctness: the bridge sends the rest.
type budget struct{ left int }

func (b *budget) spend(steps int) bool {
	b.left -= steps
	return b.left >= 0
}

func (b *budget) exhausted() bool { return b.left < 0 }

// cost is the steps that the two phases of one exchange's planning took.
type cost struct{ search, tidying int }

// allowance is what each phase may spend on an exchange: half of what is left
// of the total, so that a tangled exchange does not starve the rest.
func (f *flattener) allowance(exchange string, total budget) int {
	return total.left/2 + budgetPerBinding*(1+len(f.bindingsFrom[exchange]))
}

// pay takes a cost from the budget, and reports whether both phases kept to their allowance.
func (b *budget) pay(c cost, allowed int) bool {
	b.left = max(0, b.left-min(c.search, allowed)-min(c.tidying, allowed))
	return c.search <= allowed && c.tidying <= allowed
}
