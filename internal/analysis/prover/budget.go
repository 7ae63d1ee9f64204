package prover

// The budget, in steps of roughly 100 ns. One queue may use half of what is left,
// so that a hostile one does not starve the rest.
const (
	baseBudget       = 12_000_000
	budgetPerBinding = 600
	// This much is a queue's own, whatever the others have used.
	budgetPerSubscription = 4000
)

// overBudget is the reason for a proof that the purse could not fund.
const overBudget = "the proof is too large for the prover's budget"

// purse shares the budget of a vhost among its proofs.
type purse struct{ left int }

func newPurse(bindings int) *purse { return &purse{baseBudget + budgetPerBinding*bindings} }

// fund runs a proof on its own steps and a share of the rest, and reports whether it came to its end.
func (p *purse) fund(s *solver, own int, proof func()) (finished bool) {
	allowed := min(p.left/2, baseBudget) + own
	*s.budget = budget(allowed)
	s.languages.reset()
	finished = withinBudget(proof)
	p.left = max(0, p.left-(allowed-max(0, int(*s.budget))))
	return finished
}

// budget counts down the steps that a proof may take.
type budget int

// exhausted is the panic that ends a proof that is over budget.
type exhausted struct{}

func (b *budget) spend(steps int) {
	*b -= budget(steps)
	if *b < 0 {
		panic(exhausted{})
	}
}

// withinBudget runs a proof, and reports whether it came to its end.
func withinBudget(proof func()) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != (exhausted{}) {
			panic(r)
		}
	}()
	proof()
	return true
}
