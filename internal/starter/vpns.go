package starter

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/config"
)

// defaultVPN is the Message VPN that a broker starts with, and that its first AMQP port leads to.
const defaultVPN = "default"

// placeVhosts keeps the vhosts apart on the target, by a VPN each or by a root each.
func (c *Config) placeVhosts() error {
	switch {
	case len(c.Vhosts) == 1:
		c.Vhosts[0].VPN = c.MainVPN()
	case c.VPN != "":
		c.giveRoots()
	default:
		return c.givePorts()
	}
	return nil
}

// MainVPN is the one that the target's own port leads to.
func (c *Config) MainVPN() string { return cmp.Or(c.VPN, defaultVPN) }

// AddsVPNs reports whether some vhost goes to another VPN than that.
func (c *Config) AddsVPNs() bool {
	return slices.ContainsFunc(c.Vhosts, func(v Vhost) bool { return v.Port != nil })
}

// givePorts counts up from the target's port. apply opens each as it makes the VPN.
func (c *Config) givePorts() error {
	port := max(c.Target.PortNumber(), config.AMQPPort) // so that none is the default VPN's other port
	vpns := names{}
	for i := range c.Vhosts {
		v := &c.Vhosts[i]
		v.VPN = vpns.unique(v.VPN)
		if v.VPN == defaultVPN {
			continue
		}
		port++
		if port == c.SEMP.PortNumber() {
			port++
		}
		if port > math.MaxUint16 {
			return fmt.Errorf("there are too few ports above %s for a Message VPN for each vhost: put them all into one with --vpn NAME", c.Target.Host)
		}
		v.Port = new(c.Target.At(c.Target.Scheme, port))
	}
	return nil
}

// notInRoot matches what would need escaping in a topic or a twin's name, or is reserved at their start.
var notInRoot = regexp.MustCompile(`[^\pL\pN.-]+`)

func (c *Config) giveRoots() {
	const longest = 30 // characters, as each topic and each twin's name has to hold it
	roots := names{}
	for i := range c.Vhosts {
		v := &c.Vhosts[i]
		plain := strings.Trim(notInRoot.ReplaceAllString(v.Name, "-"), "-")
		v.VPN = c.VPN
		v.Root = roots.unique(fmt.Sprintf("%.*s", longest, cmp.Or(plain, defaultVPN)))
	}
}

// names holds those that have been given out.
type names map[string]bool

// unique numbers a name that is taken, as "default" is for the vhosts "/" and "default".
func (taken names) unique(name string) string {
	free := name
	for n := 2; taken[free]; n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	taken[free] = true
	return free
}
