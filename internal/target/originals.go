package target

import (
	"errors"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// A backup that is restored onto an empty RabbitMQ brings back the stages of its day. A twin that
// was cut over since then passes for a mirror, and only its settings on the target say otherwise.

// IsForOriginals reports whether a dead message queue is one that only a twin with originals is given.
func IsForOriginals(p *mapper.VhostPlan, deadQueue string) bool {
	return deadQueue == DeadQueue(p) || deadQueue == ExpiredQueue(p) || slices.Contains(Twins(p), deadQueue)
}

// NoMirrorError says that a twin must not be treated as the mirror that its stage makes it.
func NoMirrorError(p *mapper.VhostPlan, twin string) error {
	return fmt.Errorf("twin %q counts as a mirror, but it is in use and has the dead message queue of a twin that was cut over, "+
		"as after an old backup was restored on RabbitMQ. A mirror's messages expire and are discarded, so let its consumers empty it, and stop them. "+
		"If it holds only copies, say so by giving it the deadMsgQueue %q", twin, MirrorMark(p))
}

// CheckNoneDemoted refuses the changes that would give a mirror's settings to a twin that may hold originals.
func CheckNoneDemoted(p *mapper.VhostPlan, changes []Change) error {
	var refusals []error
	for _, c := range changes {
		if c.Demotes {
			refusals = append(refusals, NoMirrorError(p, c.Endpoint()))
		}
	}
	return errors.Join(refusals...)
}
