package target

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Room is what one broker has, for all the vhosts that go there.
type Room struct {
	Broker Space
	// VPNs holds the vhosts' Message VPNs that exist.
	VPNs map[string]Space
}

// Demand is the most that some changes add at any point, if they are made in order.
type Demand struct{ Endpoints, Subscriptions int64 }

// DemandOf counts what the changes add. What they remove makes room only for those after it.
func DemandOf(changes []Change) Demand {
	var now, most Demand
	for _, c := range changes {
		step := map[Action]int64{Create: 1, Remove: -1}[c.Action]
		switch {
		case c.Resource.Kind.IsEndpoint():
			now.Endpoints += step
		case c.Resource.Kind == Subscription:
			now.Subscriptions += step
		}
		most = Demand{max(most.Endpoints, now.Endpoints), max(most.Subscriptions, now.Subscriptions)}
	}
	return most
}

// What a broker counts.
const (
	endpoints     = "endpoints"
	subscriptions = "subscriptions"
)

// Need is a demand on one allowance.
type Need struct {
	// What is "endpoints" or "subscriptions".
	What string
	// VPN is "" for the whole broker.
	VPN string
	Allowance
	More int64
}

// Exceeds reports whether the need is known not to fit.
func (n Need) Exceeds() bool { return n.Limit != Unknown && n.Used+n.More > n.Limit }

// Unsure reports whether what could not be seen may yet keep it from fitting.
func (n Need) Unsure() bool { return !n.Exceeds() && (n.Limit == Unknown || n.Partial) }

func (n Need) String() string {
	place, used := "the broker", fmt.Sprint(n.Used, " in use")
	if n.VPN != "" {
		place = fmt.Sprintf("Message VPN %q", n.VPN)
	}
	if n.Partial {
		used += " that could be seen"
	}
	if n.Limit == Unknown {
		return fmt.Sprintf("%s: the plan adds %d to the %s, and %s does not show its limit", n.What, n.More, used, place)
	}
	return fmt.Sprintf("%s: the plan adds %d, and %s allows %d, with %s", n.What, n.More, place, n.Limit, used)
}

// advice says how to make a need fit that exceeds its limit.
func (n Need) advice() string {
	limit, lower := "maxEndpointCount", `give queues mode = "skip", or remove unused endpoints (apply --remove-orphans)`
	if n.What == subscriptions {
		limit, lower = "maxSubscriptionCount", "lower the queues' max_subscriptions, so that the bridge sends by name"
	}
	raise := "scale the broker up"
	if n.VPN != "" {
		raise = "raise the VPN's " + limit
	}
	return fmt.Sprintf("That is %d too many: have an administrator %s, or %s.", n.Used+n.More-n.Limit, raise, lower)
}

// Fit holds the changes, in their order, against each limit that they draw on.
// They may be for several Message VPNs. One that is to be created has only the broker's limits.
func Fit(room Room, changes []Change) (needs []Need) {
	add := func(vpn string, space Space, changes []Change) {
		demand := DemandOf(changes)
		if demand.Endpoints > 0 {
			needs = append(needs, Need{endpoints, vpn, space.Endpoints, demand.Endpoints})
		}
		if demand.Subscriptions > 0 {
			needs = append(needs, Need{subscriptions, vpn, space.Subscriptions, demand.Subscriptions})
		}
	}
	byVPN := map[string][]Change{}
	for _, c := range changes {
		byVPN[c.Resource.vpn()] = append(byVPN[c.Resource.vpn()], c)
	}
	for _, vpn := range slices.Sorted(maps.Keys(room.VPNs)) {
		add(vpn, room.VPNs[vpn], byVPN[vpn])
	}
	add("", room.Broker, changes)
	return needs
}

// CheckFit names the needs that exceed their limits, and what to do about each.
func CheckFit(needs []Need) error {
	var lines []string
	for _, n := range needs {
		if n.Exceeds() {
			lines = append(lines, "  "+n.String()+".", "    "+n.advice())
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New("the plan does not fit on the target:\n" + strings.Join(lines, "\n"))
}
