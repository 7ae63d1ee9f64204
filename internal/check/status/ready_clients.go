package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/topicbridge/topicbridge/amqpside/management"
	"github.com/topicbridge/topicbridge/internal/check/peers"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// statisticsPatience bounds the wait for the statistics to have a connection, which mostly takes up to five seconds.
const statisticsPatience = 30 * time.Second

// clients is one reading of who is connected.
type clients struct {
	peers []management.Peer
	// users are those of this process and of the bridges.
	users []string
	// behind is set while the reading lacks connections that are known to be there, and so maybe others.
	behind bool
	// overdue are the addresses that the statistics would have by now, if they were still in use.
	overdue map[string]bool
}

// sort leaves out topicbridge's own connections.
func (c clients) sort() (applications, undecided []management.Peer) {
	for _, p := range c.peers {
		claimsToBeOurs := peers.ClaimsToBeOurs(p)
		switch {
		case claimsToBeOurs && slices.Contains(c.users, p.User):
		case !p.Described && c.overdue[p.Address]:
		case !p.Described || !p.Tracked || claimsToBeOurs && c.behind:
			undecided = append(undecided, p)
		default:
			applications = append(applications, p)
		}
	}
	return applications, undecided
}

// hasLost reports whether a connection that an earlier reading had as open has ended.
func (c clients) hasLost(earlier management.Peer) bool {
	return earlier.Tracked && !slices.ContainsFunc(c.peers, func(p management.Peer) bool { return p.Tracked && p.Address == earlier.Address })
}

// addresses returns those of the connections so far.
func addresses(ctx context.Context, api *management.Client) (map[string]bool, error) {
	peers, err := api.Peers(ctx)
	all := map[string]bool{}
	for _, p := range peers {
		all[p.Address] = true
	}
	return all, err
}

// checkClients waits for the statistics to tell what each connection is, unless the answer is no anyway.
func (s *switchOff) checkClients(ctx context.Context, sight management.Sight) error {
	const poll = 250 * time.Millisecond
	if !sight.Statistics {
		return nil
	}
	var doubtful []management.Peer
	for deadline := time.Now().Add(statisticsPatience); ; {
		c, err := s.readClients(ctx)
		if err != nil {
			return err
		}
		applications, undecided := c.sort()
		if slices.ContainsFunc(doubtful, c.hasLost) {
			s.quietSince = time.Now()
		}
		doubtful = undecided
		for _, p := range applications {
			s.answer.objectIn(p.Vhost, "user %q is still connected, to publish or consume: %s", p.User, p.Address)
		}
		if len(s.answer.Reasons) > 0 || len(undecided) == 0 && !c.behind {
			return nil
		}
		if time.Now().After(deadline) {
			s.answer.object("cannot tell who is connected: RabbitMQ's statistics have not caught up in %s", statisticsPatience)
			for _, p := range undecided {
				s.answer.objectIn(p.Vhost, "user %q may still be connected: %s", p.User, p.Address)
			}
			return nil
		}
		if !retry.Sleep(ctx, poll) {
			return ctx.Err()
		}
	}
}

func (s *switchOff) readClients(ctx context.Context) (clients, error) {
	peers, err := s.api.Peers(ctx)
	if err != nil {
		return clients{}, err
	}
	c := clients{peers: slices.DeleteFunc(peers, func(p management.Peer) bool {
		return s.scope == OwnVhosts && !slices.Contains(s.vhosts, p.Vhost)
	})}
	// Statistics that have our connections have all that came before them on that node.
	for _, p := range c.peers {
		if p.Name == s.probe {
			c.users = append(c.users, p.User)
		}
	}
	c.behind = len(c.users) < len(s.inquiries)
	if !c.behind && s.caughtUp.IsZero() {
		s.caughtUp = time.Now()
	}
	if !c.behind && time.Since(s.caughtUp) > countLag { // for the other nodes of a cluster
		c.overdue = s.earlier
	}
	for _, q := range s.inquiries {
		name := q.standing.Config.Source.Queues().Tap
		found, err := q.gauge.measure(ctx, name)
		if err != nil {
			return clients{}, err
		}
		if found == nil || found.Consumers == 0 {
			continue
		}
		users, err := s.api.ConsumingUsers(ctx, q.Name, name)
		if err != nil && !errors.Is(err, management.ErrNotFound) {
			return clients{}, err
		}
		c.users, c.behind = append(c.users, users...), c.behind || len(users) == 0
	}
	return c, nil
}
