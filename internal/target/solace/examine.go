package solace

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// examiner makes the checks of one Message VPN. Each may leave what it has read to the next.
type examiner struct {
	*broker
	vpn   string
	plans []*mapper.VhostPlan
	found target.Examination
	// open holds the nodes that have let the bridge in.
	open []amqp10.Node
	// settings are the VPN's.
	settings semp.Object
}

func (b *broker) Examine(ctx context.Context, vpn string, plans ...*mapper.VhostPlan) target.Examination {
	x := &examiner{broker: b, vpn: vpn, plans: plans}
	api := recorded(ctx, x.checkSEMP)
	exists := recorded(ctx, x.checkVPN)
	login := x.checkLogin(ctx)
	var users []clientUser
	profile := recorded(ctx, func(ctx context.Context) (c checkup.Check) {
		users, c = x.checkProfiles(ctx)
		return c
	})
	acls := x.checkACLs(users, profile)
	port, cleanup := x.checkPort(ctx, login, users)

	x.found.Checks = append([]checkup.Check{login, api, exists, port, profile}, acls...)
	x.found.Checks = append(x.found.Checks, cleanup...)
	// Through another VPN's port, a trial would leave endpoints where nobody looks for them.
	if port.Outcome != checkup.Pass {
		x.found.Untried = checkup.After(port, "the AMQP port does not lead to the Message VPN")
	}
	x.found.TryAssumptions = x.tryAssumptions
	return x.found
}

// recorded adds to a check the answers that SEMP gave while it was made.
func recorded(ctx context.Context, check func(context.Context) checkup.Check) checkup.Check {
	ctx, replies := recording(ctx)
	c := check(ctx)
	c.Replies = append(replies(), c.Replies...)
	return c
}

func recording(ctx context.Context) (_ context.Context, replies func() []checkup.Reply) {
	var mu sync.Mutex
	var all []checkup.Reply
	ctx = semp.WithRecorder(ctx, func(r semp.Reply) {
		mu.Lock()
		defer mu.Unlock()
		all = append(all, target.ReplyOf(r))
	})
	return ctx, func() []checkup.Reply {
		mu.Lock()
		defer mu.Unlock()
		return all
	}
}

func (x *examiner) checkSEMP(ctx context.Context) checkup.Check {
	c := checkup.Check{
		ID: "target.semp", Claim: "SEMP answers the user", Needed: true,
		Consequence: "No twin can be made or looked at, and the bridge cannot tell why a message is refused.",
	}
	if x.admin == nil {
		x.found.Unmanaged = checkup.Obstacle{Why: "the config has no SEMP for this target", Fix: `Add semp { url = "http://USER:PASSWORD@HOST:8080" } to the config's target block.`}
		return c.Skipped(x.found.Unmanaged)
	}
	about, err := x.admin.about(ctx)
	if err != nil {
		fix := "Correct the url and tls of the semp block, or start the broker."
		if semp.Is(err, semp.CodeUnauthorized) {
			fix = "Correct the username and password of the semp block. They are a management user's, not a client username's."
		}
		c = c.Failed(err.Error(), fix)
		x.found.Unmanaged = checkup.After(c, "SEMP cannot be used")
		return c
	}

	x.found.Sandbox = about["platform"] == sandboxPlatform
	whole, _ := x.admin.client.Get(ctx, semp.Monitor) // a VPN's own user may not
	switch version, shown := whole["version"].(string); {
	case x.found.Sandbox:
		x.found.Version = sandboxPlatform
	case shown:
		x.found.Version = fmt.Sprintf("%v %s, SEMP %v", about["platform"], version, about["sempVersion"])
	default:
		x.found.Version = fmt.Sprintf("%v, SEMP %v", about["platform"], about["sempVersion"])
	}
	return c.Passed(fmt.Sprintf("%s takes user %q", x.config.SEMP.URL, x.config.SEMP.Username))
}

func (x *examiner) checkVPN(ctx context.Context) checkup.Check {
	c := checkup.Check{
		ID: "target.vpn", Claim: "The Message VPN exists and is enabled", Needed: true,
		Consequence: "The bridge has nowhere to publish.",
	}
	x.found.Closed = x.found.Unmanaged
	if x.vpn == "" && !x.found.Closed.Blocks() {
		x.found.Closed = checkup.Obstacle{Why: "without the topology, the Message VPN is not known", Fix: "Run doctor again once rabbitmq.topology passes."}
	}
	if x.found.Closed.Blocks() {
		return c.Skipped(x.found.Closed)
	}
	var err error
	x.settings, err = x.admin.client.Get(ctx, target.InVPN(semp.Config, x.vpn))
	switch {
	case semp.Is(err, semp.CodeNotFound):
		c = c.Failed(fmt.Sprintf("there is no Message VPN %q", x.vpn),
			"Name an existing one with vpn in the target block. Or have `topicbridge apply` create it, and give the bridge a client username there.")
	case semp.Is(err, semp.CodeUnauthorized):
		c = c.Failed(fmt.Sprintf("user %q has no access to a Message VPN %q", x.config.SEMP.Username, x.vpn),
			"Name the user's own with vpn in the target block, or have an administrator give it read-write access to this one.")
	case err != nil:
		c = c.Skipped(checkup.ObstacleOf(err))
	case x.settings["enabled"] == false:
		return c.Failed("it is disabled", "Have an administrator enable it.")
	default:
		return c.Passed("")
	}
	x.found.Closed = checkup.After(c, "the Message VPN cannot be read")
	return c
}

// only returns the options for those of the nodes alone.
func (x *examiner) only(nodes ...amqp10.Node) amqp10.Options {
	options := x.config.AMQP
	options.Nodes = nodes
	return options
}

// checkLogin tries each URL by itself.
func (x *examiner) checkLogin(ctx context.Context) checkup.Check {
	c := checkup.Check{
		ID: "target.login", Claim: "Each of the target's URLs lets the bridge log in and attach a sender", Needed: true,
		Consequence: "The bridge delivers nothing, and the tap fills up.",
	}
	if len(x.config.AMQP.Nodes) == 0 {
		return c.Failed("the config gives no target with urls", `Add target { urls = ["amqp://USER:PASSWORD@HOST:5672"] } to the config.`)
	}
	var problems []string
	refused := false
	for _, node := range x.config.AMQP.Nodes {
		publisher, err := amqp10.DialPublisher(ctx, x.only(node))
		if err != nil {
			problems = append(problems, err.Error())
			refused = refused || errors.Is(err, amqp10.ErrRefused)
			c.Replies = append(c.Replies, checkup.Reply{Request: "open " + node.Address, Answer: err.Error()})
			continue
		}
		publisher.Close()
		x.open = append(x.open, node)
	}
	if len(x.open) > 0 {
		c.Consequence = "The bridge has no way in there when its other URLs fail, and nothing was tried through it."
		c.Needed = refused || len(problems) == 0 // the standby of a pair takes no connections
	}
	switch observed := strings.Join(problems, "; "); {
	case refused:
		return c.Failed(observed, "Correct the username and password in the target's urls. That client username must be enabled, and its ACL profile must let it connect.")
	case len(problems) > 0:
		return c.Failed(observed, "Correct the target's urls and tls. The Message VPN must have AMQP on at that port, and the client profile must allow guaranteed messages.")
	default:
		return c.Passed("")
	}
}
