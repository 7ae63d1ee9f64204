package journal

import "github.com/topicbridge/topicbridge/mapper"

// Stage is where a queue stands on the brokers. The config's mode is where it
// should stand, and only a cutover takes it there: a bridge that simply started
// to drain would put the backlog on top of the twin's copies of it.
type Stage string

// The stages. Their names are stored.
const (
	// Mirrored twins hold copies, and the consumers are on RabbitMQ.
	Mirrored Stage = "mirrored"
	// Emptying twins are not fed. They hold copies, to be discarded.
	Emptying Stage = "emptying"
	// Draining twins are fed from the legacy queue.
	Draining Stage = "draining"
	// Moving twins are fed both by the tap and from the legacy queue.
	Moving Stage = "moving"
	// Moved twins are fed by the tap, and get from the legacy queue what the tap cannot see.
	Moved Stage = "moved"
	// Adopted twins are fed by the tap alone: their mode was moved when they were first seen.
	Adopted Stage = "adopted"
	// Returning twins are not fed. They hold originals, to be put back.
	Returning Stage = "returning"
	// Skipped queues have no twin in the plan.
	Skipped Stage = "skipped"
)

// Mode is the mode that a queue at this stage is planned in.
func (s Stage) Mode() mapper.Mode {
	switch s {
	case Mirrored:
		return mapper.Mirror
	case Moving, Moved, Adopted:
		return mapper.Moved
	case Skipped:
		return mapper.Skip
	default:
		return mapper.Drain
	}
}

// Drains reports whether the bridge consumes from the legacy queue.
func (s Stage) Drains() bool { return s == Draining || s == Moving || s == Moved }

// OwnsBindings reports whether the queue's bindings are the journal's, and not RabbitMQ's.
func (s Stage) OwnsBindings() bool { return s.Mode() == mapper.Moved }

// HoldsOriginals reports whether the twin may have messages that nothing else has.
func (s Stage) HoldsOriginals() bool { return s != Mirrored && s != Emptying }

// Rests reports whether a queue at this stage is in the mode, with no cutover half done.
func (s Stage) Rests(mode mapper.Mode) bool {
	return s.Mode() == mode && s != Emptying && s != Moving && s != Returning
}

// firstStage is that of a queue that the journal has never known.
func firstStage(mode mapper.Mode) Stage {
	switch mode {
	case mapper.Drain:
		return Draining
	case mapper.Moved:
		return Adopted
	case mapper.Skip:
		return Skipped
	default:
		return Mirrored
	}
}
