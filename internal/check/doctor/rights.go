package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/target"
)

var (
	vpnAccess = checkup.Check{
		ID: "target.access", Claim: "The SEMP user may create and change twins in the Message VPN", Needed: true,
		Consequence: "`apply`, `run --apply` and `cutover` are refused.",
	}
	globalAccess = checkup.Check{
		ID: "target.global-access", Claim: "The SEMP user may make all else that the plan has",
		Consequence: "`apply` leaves those to an administrator. The bridge does not need them, but the applications that move do.",
	}
)

func checkRights(ctx context.Context, t *tenancy) []checkup.Check {
	if t.found.Unmanaged.Blocks() || t.vpn == "" {
		return []checkup.Check{vpnAccess.Skipped(t.found.Closed)}
	}
	admin, err := t.target.Admin()
	var rights target.Rights
	if err == nil {
		rights, err = admin.Rights(ctx, t.vpn)
	}
	if err != nil {
		return []checkup.Check{vpnAccess.Skipped(checkup.ObstacleOf(err))}
	}
	if rights.VPN == "" {
		return []checkup.Check{vpnAccess.Skipped(checkup.Obstacle{Why: "SEMP does not show the user's access levels", Fix: "Make sure that it has read-write access to the Message VPN."})}
	}

	levels := fmt.Sprintf("user %q has the access level %s in this VPN, and %s globally", rights.Username, rights.VPN, rights.Global)
	if rights.VPN.Below(target.ReadWrite) {
		return []checkup.Check{vpnAccess.Failed(levels, "Have an administrator give it read-write access to the Message VPN.")}
	}
	if t.uncompared.Blocks() {
		return []checkup.Check{vpnAccess.Passed(levels), globalAccess.Skipped(t.uncompared)}
	}
	var forbidden, needs []string
	for _, site := range t.sites {
		for _, change := range site.Needed() {
			if rights.Forbid(change) {
				forbidden, needs = append(forbidden, change.String()), append(needs, change.Needs())
			}
		}
	}
	if len(forbidden) == 0 {
		return []checkup.Check{vpnAccess.Passed(levels), globalAccess.Passed("")}
	}
	slices.Sort(needs)
	return []checkup.Check{vpnAccess.Passed(levels), globalAccess.Failed(
		fmt.Sprintf("it takes %s to make %s", checkup.Some(slices.Compact(needs)), checkup.Some(forbidden)),
		"Give an administrator the requests that `topicbridge apply` lists.")}
}
