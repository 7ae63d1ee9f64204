package target

import (
	"context"
	"fmt"
	"strings"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Examinable is a target that doctor can put its questions to. Whatever it makes there
// for that has a scratch name, and is removed even if the context ends.
type Examinable interface {
	// Examine checks the ways into a Message VPN, for the plans that go there.
	// The VPN is "" if it is not known, and then there are no plans.
	Examine(ctx context.Context, vpn string, plans ...*mapper.VhostPlan) Examination
}

// Examination is what Examine has found.
type Examination struct {
	// Version is the broker's, as far as it shows it.
	Version string
	Sandbox bool
	Checks  []checkup.Check
	// Unmanaged is why the management API cannot be used, and Closed why the VPN cannot be read there.
	Unmanaged, Closed checkup.Obstacle
	// Untried is why TryAssumptions would check nothing.
	Untried checkup.Obstacle
	// TryAssumptions tries in this VPN what the bridge assumes of any broker, for all the plans that go to this one.
	TryAssumptions func(ctx context.Context, plans ...*mapper.VhostPlan) []checkup.Check
}

// ReplyOf is an answer of SEMP's as doctor shows it.
func ReplyOf(r semp.Reply) checkup.Reply {
	return checkup.Reply{Request: r.Method + " " + r.Path, Answer: fmt.Sprintf("%d %s", r.Status, strings.TrimSpace(string(r.Body)))}
}
