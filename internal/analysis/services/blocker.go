package services

import (
	"slices"
)

// Blocker stands in the way of one step of a move.
type Blocker struct {
	Code   string `json:"code"`
	Blocks Step   `json:"blocks"`
	// Refused is set if cutover itself refuses the step.
	Refused bool   `json:"refused"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// Step is a part of a move.
type Step string

// The steps, in the order in which their blockers are listed.
const (
	Cutover   Step = "cutover"    // the consumers go to the target, and their queues drain
	Rollback  Step = "rollback"   // they go back
	Finish    Step = "finish"     // the legacy queues leave the path
	Producers Step = "producers"  // publishing goes to the target
	SwitchOff Step = "switch-off" // RabbitMQ is no longer needed
)

func (s Step) rank() int {
	return slices.Index([]Step{Cutover, Rollback, Finish, Producers, SwitchOff}, s)
}

// Refuses reports whether cutover would refuse that step of the move.
func (m *Move) Refuses(step Step) bool {
	return slices.ContainsFunc(m.Blockers, func(b Blocker) bool { return b.Refused && b.Blocks == step })
}

func (m *Move) block(blockers ...Blocker) {
	m.Blockers = append(m.Blockers, blockers...)
}
