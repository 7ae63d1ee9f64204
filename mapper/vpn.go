package mapper

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
)

const maxVPNLength = 32

// CheckVPNName tells why Solace would refuse a Message VPN of that name.
func CheckVPNName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > maxVPNLength || strings.ContainsAny(name, "*?") {
		return fmt.Errorf("a Message VPN's name has 1 to %d characters, without * or ?", maxVPNLength)
	}
	return nil
}

func (o Options) vpn(vhost string) string {
	name := vhost
	if vhost == "/" {
		name = "default"
	} else if CheckVPNName(vhost) != nil {
		name = rewrite(vhost, maxVPNLength, 8)
	}
	return cmp.Or(o.Vhosts[vhost].VPN, name)
}

// place is a Message VPN on one broker.
type place struct{ broker, vpn string }

func (o Options) place(vhost string) place { return place{o.Vhosts[vhost].Broker, o.vpn(vhost)} }

// keptApart reports whether the roots of two vhosts let them share a VPN.
func (o Options) keptApart(vhost, other string) bool {
	a, b := o.Vhosts[vhost].Naming.Root, o.Vhosts[other].Naming.Root
	return a != "" && b != "" && !strings.HasPrefix(a+"/", b+"/") && !strings.HasPrefix(b+"/", a+"/")
}

// neighbours names the other vhosts in a vhost's VPN, in or outside the topology.
func (o Options) neighbours(vhost string) (names []string) {
	for other := range o.Vhosts {
		if o.keptApart(vhost, other) && o.place(vhost) == o.place(other) {
			names = append(names, other)
		}
	}
	slices.Sort(names)
	return names
}

// checkSharing checks that roots keep apart the vhosts that share a VPN. A vhost with a root
// counts even when it is empty or outside the topology, so that names stay the same when
// each vhost has its own bridge.
func (o Options) checkSharing(t *amqpside.Topology) error {
	inUse := map[string]bool{}
	for _, v := range t.Vhosts {
		if len(v.Queues) > 0 || len(o.Vhosts[v.Name].tappedExchanges()) > 0 {
			inUse[v.Name] = true
		}
	}
	for name, v := range o.Vhosts {
		if v.Naming.Root != "" {
			inUse[name] = true
		}
	}

	tenants := map[place][]string{}
	for _, name := range slices.Sorted(maps.Keys(inUse)) {
		here := o.place(name)
		for _, other := range tenants[here] {
			if !o.keptApart(name, other) {
				return fmt.Errorf("vhosts %q and %q share the Message VPN %q, so their messages would mix: "+
					"give each its own vpn, or a naming root that is not a prefix of the other's", other, name, here.vpn)
			}
		}
		tenants[here] = append(tenants[here], name)
	}
	return nil
}
