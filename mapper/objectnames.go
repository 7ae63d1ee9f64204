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

// endpointNames names the twins of the queues, each behind the prefix.
func endpointNames(queues []amqpside.Queue, prefix string) ([]string, error) {
	const maxBytes = 200
	names := make([]string, len(queues))
	taken := make(map[string]bool, len(queues))
	for i, q := range queues {
		if topicside.CheckQueueName(prefix+q.Name) == nil {
			names[i], taken[prefix+q.Name] = prefix+q.Name, true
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

// sharingVhosts finds the vhosts that share a VPN and checks that their roots
// keep them apart. A vhost with a root counts even when it is empty or outside
// the topology, so that names stay the same when each vhost has its own bridge.
func (o Options) sharingVhosts(t *amqpside.Topology) (map[string]bool, error) {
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

	type place struct{ broker, vpn string }
	tenants := map[place][]string{}
	sharing := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(inUse)) {
		here := place{o.Vhosts[name].Broker, o.vpn(name)}
		for _, other := range tenants[here] {
			a, b := o.Vhosts[other].Naming.Root, o.Vhosts[name].Naming.Root
			if a == "" || b == "" || strings.HasPrefix(a+"/", b+"/") || strings.HasPrefix(b+"/", a+"/") {
				return nil, fmt.Errorf("vhosts %q and %q share the Message VPN %q, so their messages would mix: "+
					"give each its own vpn, or a naming root that is not a prefix of the other's", other, name, here.vpn)
			}
			sharing[name], sharing[other] = true, true
		}
		tenants[here] = append(tenants[here], name)
	}
	return sharing, nil
}
