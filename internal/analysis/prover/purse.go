package prover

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
