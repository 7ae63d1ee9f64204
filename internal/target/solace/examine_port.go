package solace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/topicbridge/topicbridge/internal/checkup"
	"github.com/topicbridge/topicbridge/internal/retry"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/target/solace/assumptions"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	// scratchTime bounds the making and the removal of a scratch queue, which nothing else interrupts.
	scratchTime = 30 * time.Second
	// countTime allows for SEMP's count to lag.
	countTime = 5 * time.Second
)

var portCheck = checkup.Check{
	ID: "target.port", Claim: "What is sent to the target's URLs arrives in the plan's Message VPN", Needed: true,
	Consequence: "Another Message VPN would accept the messages and drop them.",
}

// checkPort makes a queue over SEMP, sends to it by name through each URL, and has SEMP count
// what came. SEMP's list of ports alone would not see through a proxy. It does not bind to the
// queue, since in another VPN that would create one. cleanup is empty if no queue was made.
func (x *examiner) checkPort(ctx context.Context, login checkup.Check, users []clientUser) (port checkup.Check, cleanup []checkup.Check) {
	queue := assumptions.ScratchQueue()
	port = recorded(ctx, func(ctx context.Context) checkup.Check {
		if c, settled := x.checkPortOnPaper(ctx, login, users, queue); settled {
			return c
		}
		err := x.createScratch(ctx, queue)
		if !semp.Is(err, semp.CodeUnauthorized) { // after any other failure it may exist all the same
			defer func() { cleanup = []checkup.Check{x.removeScratch(ctx, queue)} }()
		}
		if err != nil {
			return portCheck.Skipped(noScratch(err))
		}
		return x.sendThroughEach(ctx, queue)
	})
	return port, cleanup
}

// checkPortOnPaper settles the check if a trial is of no use.
func (x *examiner) checkPortOnPaper(ctx context.Context, login checkup.Check, users []clientUser, queue string) (_ checkup.Check, settled bool) {
	if x.found.Closed.Blocks() {
		return portCheck.Skipped(x.found.Closed), true
	}
	vpns, err := x.admin.listVPNs(ctx)
	if err != nil {
		return portCheck.Skipped(checkup.ObstacleOf(err)), true
	}
	if err := x.admin.checkPortIn(vpns, x.vpn); err != nil {
		found, fix, _ := strings.Cut(err.Error(), ": ")
		return portCheck.Failed(found, "In the config or on the broker, "+fix+"."), true
	}
	if len(x.open) == 0 {
		return portCheck.Skipped(checkup.After(login, "the bridge cannot log in to the target")), true
	}
	own := topicside.QueueTopicPrefix + queue
	if slices.ContainsFunc(users, func(u clientUser) bool { return u.publish.denied(own) != "" }) {
		root, _, _ := strings.Cut(queue, "/")
		return portCheck.Skipped(checkup.Obstacle{
			Why: "the ACL profile does not let the bridge send to scratch queues",
			Fix: fmt.Sprintf("While doctor runs, let it publish and subscribe to $%s/>, and publish to %s%[1]s/>.", root, topicside.QueueTopicPrefix),
		}), true
	}
	intake, err := x.admin.Intake(ctx, x.vpn, "")
	if err == nil && intake.Used >= intake.Quota {
		return portCheck.Skipped(checkup.Obstacle{Why: "the Message VPN has no room in its spool", Fix: "Mend target.spool, and run doctor again."}), true
	}
	listeners := assumptions.Overheard(ctx, x.admin.client, x.vpn, queue)
	return portCheck.Skipped(listeners), listeners.Blocks()
}

func (x *examiner) createScratch(ctx context.Context, queue string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), scratchTime)
	defer cancel()
	err := x.admin.client.Create(ctx, target.Queue.Path(semp.Config, x.vpn), semp.Object{
		"queueName": queue, target.IngressEnabled: true, "maxMsgSpoolUsage": int64(1),
	})
	if semp.Is(err, semp.CodeAlreadyExists) { // by an attempt whose answer was lost
		return nil
	}
	return err
}

func noScratch(err error) checkup.Obstacle {
	switch {
	case semp.Is(err, semp.CodeUnauthorized):
		return checkup.Obstacle{Why: "the SEMP user may not create a scratch queue", Fix: "Run doctor once as a user with read-write access to the Message VPN."}
	case semp.Is(err, semp.CodeLimitReached):
		return checkup.Obstacle{Why: "the broker has no endpoint left for a scratch queue", Fix: "Make room for some endpoints, and run doctor again."}
	default:
		return checkup.Obstacle{Why: "a scratch queue could not be made: " + err.Error(), Fix: checkup.RunAgain}
	}
}

func (x *examiner) removeScratch(ctx context.Context, queue string) checkup.Check {
	c := checkup.Check{
		ID: "target.cleanup", Claim: "The scratch queue for the port's check is gone again",
		Consequence: "It takes up one of the broker's endpoints.",
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), scratchTime)
	defer cancel()
	if err := x.admin.Apply(ctx, target.Delete(x.vpn, target.Queue, queue)); err != nil {
		return c.Failed(err.Error(), fmt.Sprintf("Delete the queue %q in Message VPN %q.", queue, x.vpn))
	}
	return c.Passed("")
}

func (x *examiner) sendThroughEach(ctx context.Context, queue string) checkup.Check {
	c := portCheck
	var astray []string
	arrived := 0
	for _, node := range x.open {
		answer := "accepted"
		err := x.send(ctx, node, queue)
		_, refused := errors.AsType[*topicside.Refusal](err)
		if refused {
			answer = err.Error()
		} else if err == nil {
			err = x.awaitDepth(ctx, queue, arrived+1)
		}
		c.Replies = append(c.Replies, checkup.Reply{Request: fmt.Sprintf("send to queue://%s through %s", queue, node.Address), Answer: answer})
		switch {
		case err == nil:
			arrived++
		case refused || errors.Is(err, errNotThere):
			astray = append(astray, fmt.Sprintf("a message sent through %s did not reach a new queue in Message VPN %q (%s)", node.Address, x.vpn, answer))
		default:
			return c.Skipped(checkup.ObstacleOf(err))
		}
	}
	if len(astray) > 0 {
		return c.Failed(strings.Join(astray, "; "), "Give the VPN's own AMQP port in the target's urls, and see where any proxy leads. If that is right, see whether the broker's spool is full.")
	}
	return c.Passed("a message through each has reached a scratch queue there")
}

func (x *examiner) send(ctx context.Context, node amqp10.Node, queue string) error {
	publisher, err := amqp10.DialPublisher(ctx, x.only(node))
	if err != nil {
		return err
	}
	defer publisher.Close()
	return target.SendAndWait(ctx, publisher, topicside.Destination{Name: queue, Queue: true}, &topicside.Message{Durable: true, Body: []byte("topicbridge doctor")})
}

var errNotThere = errors.New("the message is not in the queue")

func (x *examiner) awaitDepth(ctx context.Context, queue string, want int) error {
	return retry.For(ctx, countTime, func(err error) bool { return errors.Is(err, errNotThere) }, func() error {
		depth, err := x.admin.Depth(ctx, x.vpn, queue)
		if err == nil && depth < want {
			return errNotThere
		}
		return err
	})
}
