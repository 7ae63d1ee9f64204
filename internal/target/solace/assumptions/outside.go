package assumptions

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// ScratchQueue names a queue for a brief check outside the trials. It looks like the lease of
// a run that is just starting, so other runs leave it alone for now, and remove it if it stays.
func ScratchQueue() string { return leaseOf(newRunID()).name }

// Overheard tells why nothing may be sent to a ScratchQueue: some endpoint would get a copy, or may.
func Overheard(ctx context.Context, client *semp.Client, vpn, queue string) checkup.Obstacle {
	found, err := takeInventory(ctx, client, vpnName(vpn))
	if err != nil {
		return checkup.Obstacle{Why: "could not list the Message VPN's endpoints: " + err.Error(), Fix: checkup.RunAgain}
	}
	switch privacy, mayProceed := findListeners(ctx, client, vpnName(vpn), runOf(queue), found); {
	case mayProceed:
		return checkup.Obstacle{}
	case privacy.outcome == checkup.Fail:
		return checkup.Obstacle{Why: "no scratch messages were sent, since " + privacy.observed, Fix: fixListeners}
	default:
		return checkup.Obstacle{Why: privacy.observed, Fix: privacy.fix}
	}
}
