package target

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// changesIn reads steps such as "+q -s": q is a queue, s a subscription.
func changesIn(vpn, steps string) (changes []Change) {
	for i, step := range strings.Fields(steps) {
		c := Delete(vpn, Queue, fmt.Sprint(i))
		if step[1] == 's' {
			c = Unsubscribe(vpn, "q", fmt.Sprint(i))
		}
		if step[0] == '+' {
			c.Action = Create
		}
		changes = append(changes, c)
	}
	return changes
}

func TestFit(t *testing.T) {
	unknown := Allowance{Limit: Unknown}
	room := Room{
		Broker: Space{Endpoints: Allowance{Limit: 5, Used: 2}, Subscriptions: unknown},
		VPNs: map[string]Space{
			"a": {Endpoints: Allowance{Limit: 3, Used: 1}, Subscriptions: Allowance{Limit: 2, Used: 1, Partial: true}},
			"b": {Endpoints: Allowance{Limit: 3, Used: 1}, Subscriptions: Allowance{Limit: 0, Used: 9}},
		},
	}
	for _, c := range []struct{ name, a, b, fresh, exceeded, unsure string }{
		{name: "to the brim", a: "+q +q", b: "+q"},
		{name: "one VPN's limit", a: "+q +q +q", exceeded: "a endpoints"},
		{name: "each fits, but not both", a: "+q +q", b: "+q +q", exceeded: " endpoints"},
		{name: "a new VPN", fresh: "+q +q +q +q", exceeded: " endpoints"},
		{name: "room made first", a: "-q +q +q +q"},
		{name: "room made too late", a: "+q +q +q -q", exceeded: "a endpoints"},
		{name: "what is unseen may be in the way", a: "+s", unsure: "a subscriptions, subscriptions"},
		{name: "what is seen is in the way", a: "+s +s", exceeded: "a subscriptions", unsure: " subscriptions"},
		{name: "over a limit that nothing draws on", b: "+q -s"},
	} {
		needs := Fit(room, slices.Concat(changesIn("a", c.a), changesIn("b", c.b), changesIn("fresh", c.fresh)))
		those := func(holds func(Need) bool) string {
			var names []string
			for _, n := range needs {
				if holds(n) {
					names = append(names, n.VPN+" "+n.What)
				}
			}
			return strings.Join(names, ",")
		}
		if exceeded, unsure := those(Need.Exceeds), those(Need.Unsure); exceeded != c.exceeded || unsure != c.unsure {
			t.Errorf("%s: %q are exceeded and %q unsure, want %q and %q", c.name, exceeded, unsure, c.exceeded, c.unsure)
		}
		if err := CheckFit(needs); (err != nil) != (c.exceeded != "") {
			t.Errorf("%s: the check says %v", c.name, err)
		}
	}
}
