package solace

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/topicbridge/topicbridge/internal/recent"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// On Solace the AMQP port picks the Message VPN. A bridge that publishes to the
// port of another VPN has every message accepted and dropped.

// listener names the VPN attributes of the AMQP service that a node uses.
type listener struct {
	enabledAttribute, portAttribute string
	port                            int64
}

func listenerOf(node amqp10.Node) listener {
	_, text, _ := net.SplitHostPort(node.Address)
	port, _ := strconv.ParseInt(text, 10, 64)
	if node.TLS != nil {
		return listener{"serviceAmqpTlsEnabled", "serviceAmqpTlsListenPort", port}
	}
	return listener{"serviceAmqpPlainTextEnabled", "serviceAmqpPlainTextListenPort", port}
}

func (l listener) owner(vpns []semp.Object) string {
	for _, vpn := range vpns {
		if vpn[l.portAttribute] == l.port {
			return idOf(target.VPN, vpn)[0]
		}
	}
	return ""
}

// vpnListAge is how long a list of VPNs is shared, which is about as long as many vhosts take to start.
const vpnListAge = time.Minute

// vpnLists holds the last list of VPNs that each user has read on each broker.
type vpnLists struct{ byLogin sync.Map }

func (l *vpnLists) of(o *semp.Options) *recent.Value[[]semp.Object] {
	type login struct{ url, username string }
	list, _ := l.byLogin.LoadOrStore(login{o.URL, o.Username}, new(recent.Value[[]semp.Object]))
	return list.(*recent.Value[[]semp.Object])
}

func (a *admin) listVPNs(ctx context.Context) ([]semp.Object, error) {
	return a.client.List(ctx, semp.Config.Join(target.VPN.Collection))
}

// openAMQPPort makes a new VPN listen on the configured port, if that is free.
func (a *admin) openAMQPPort(ctx context.Context, vpn *target.Resource) error {
	if len(a.config.AMQP.Nodes) == 0 {
		return nil
	}
	vpns, err := a.listVPNs(ctx)
	if l := listenerOf(a.config.AMQP.Nodes[0]); err == nil && l.owner(vpns) == "" {
		vpn.Initial[l.enabledAttribute], vpn.Initial[l.portAttribute] = true, l.port
	}
	return err
}

// CheckPort tells whether SEMP shows the configured AMQP ports to lead to
// another VPN. A port that no VPN lists may be mapped by a proxy, and passes.
func (a *admin) CheckPort(ctx context.Context, vpnName string) error {
	// An earlier list serves only to pass a VPN that it has.
	passes := func(vpns []semp.Object) bool {
		listed := slices.ContainsFunc(vpns, func(vpn semp.Object) bool { return idOf(target.VPN, vpn)[0] == vpnName })
		return listed && a.checkPortIn(vpns, vpnName) == nil
	}
	vpns, err := a.vpns.of(a.config.SEMP).Get(ctx, vpnListAge, passes, a.listVPNs)
	if semp.Is(err, semp.CodeUnauthorized) && a.isLoggedIn(ctx) { // a user of one VPN need not see the others
		var own semp.Object
		own, err = a.getIfShown(ctx, target.InVPN(semp.Config, vpnName))
		vpns = []semp.Object{own}
	}
	if err != nil {
		return err
	}
	return a.checkPortIn(vpns, vpnName)
}

func (a *admin) checkPortIn(vpns []semp.Object, vpnName string) error {
	for _, node := range a.config.AMQP.Nodes {
		l := listenerOf(node)
		if owner := l.owner(vpns); owner != "" && owner != vpnName {
			return fmt.Errorf("%s is the AMQP port of Message VPN %q, but the plan is for %q: set vpn = %[2]q in the target block, or give the port of %[3]q",
				node.Address, owner, vpnName)
		}
		for _, vpn := range vpns {
			if idOf(target.VPN, vpn)[0] == vpnName && node.TLS == nil && vpn[l.enabledAttribute] == false {
				return fmt.Errorf("AMQP is off in Message VPN %q, so %s leads elsewhere: give the VPN a port and put that in the target's urls", vpnName, node.Address)
			}
		}
	}
	return nil
}
