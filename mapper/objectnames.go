package mapper

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/topicside"
)

const maxVPNLength = 32

// rewrite makes a legal name of at most maxBytes from an illegal one. The
// digest depends on the name alone, so other names coming and going change nothing.
func rewrite(name string, maxBytes, digestLength int) string {
	readable := strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f || r == utf8.RuneError || strings.ContainsRune("'<>*?&;#/", r) {
			return '_'
		}
		return r
	}, name)
	readable = strings.ToValidUTF8(readable[:min(len(readable), max(0, maxBytes-digestLength-1))], "")
	digest := sha256.Sum256([]byte(name))
	return readable + "-" + hex.EncodeToString(digest[:])[:digestLength]
}

// endpointNames names the twins of the queues: as their options say, or else behind the prefix.
// A queue whose own name is chosen for another's twin is treated like one with an illegal name.
func endpointNames(queues []amqpside.Queue, prefix string, options VhostOptions) ([]string, error) {
	const maxBytes = 200
	names := make([]string, len(queues))
	taken := options.chosenNames()
	for i, q := range queues {
		names[i] = options.Queues[q.Name].Twin
		if name := prefix + q.Name; names[i] == "" && !taken[name] && topicside.CheckQueueName(name) == nil {
			names[i], taken[name] = name, true
		}
	}
	for i, q := range queues {
		for length := 8; names[i] == ""; length += 8 {
			name := prefix + rewrite(q.Name, maxBytes-len(prefix), length)
			if err := topicside.CheckQueueName(name); err != nil {
				return nil, fmt.Errorf("queue %q gets no legal name behind the root %q: %w", q.Name, prefix, err)
			}
			if !taken[name] {
				names[i], taken[name] = name, true
			} else if length == 2*sha256.Size {
				return nil, fmt.Errorf("queue %q would be renamed to %q, which is taken", q.Name, name)
			}
		}
	}
	return names, nil
}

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
