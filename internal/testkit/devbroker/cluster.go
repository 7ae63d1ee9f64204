package devbroker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Cluster is a set of throwaway nodes that have joined each other and share one administrator.
// Each can be stopped, killed and restarted by itself, but closing one removes them all.
type Cluster struct {
	Nodes []*Broker
	names []string
}

// StartCluster boots size nodes on loopback and joins them; the caller must Close the cluster.
// It ignores the URL in the environment, and cannot use Docker.
func StartCluster(ctx context.Context, size int) (*Cluster, error) {
	c := new(Cluster)
	for _, step := range []func(context.Context) error{
		func(ctx context.Context) error { return c.create(ctx, size) }, c.boot, c.join,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

func (c *Cluster) create(ctx context.Context, size int) error {
	version, err := requestedVersion()
	if err != nil {
		return err
	}
	shared, err := newSettings("")
	if err != nil {
		return err
	}
	n, err := newNode(ctx, version, shared, io.Discard)
	if err != nil {
		return err
	}
	first, ok := n.(*localNode)
	if !ok {
		return errors.Join(errors.New("a cluster cannot run in Docker: install micromamba or rabbitmq-server"), n.remove())
	}
	c.add(first, shared)
	for len(c.Nodes) < size {
		s, err := newSettings("")
		if err != nil {
			return err
		}
		s.password = shared.password // Joining replaces a node's users with the cluster's.
		peer, err := first.newPeer(fmt.Sprintf("rabbit%d@localhost", len(c.Nodes)+1), s)
		if err != nil {
			return err
		}
		c.add(peer, s)
	}
	return nil
}

func (c *Cluster) add(n *localNode, s settings) {
	c.Nodes, c.names = append(c.Nodes, newBroker(n, s)), append(c.names, n.name)
}

func (c *Cluster) boot(ctx context.Context) error {
	failures := make([]error, len(c.Nodes))
	var booting sync.WaitGroup
	for i, b := range c.Nodes {
		booting.Go(func() { failures[i] = b.run(ctx) })
	}
	booting.Wait()
	return errors.Join(failures...)
}

func (c *Cluster) join(ctx context.Context) error {
	for _, b := range c.Nodes[1:] {
		for _, args := range [][]string{{"stop_app"}, {"join_cluster", c.names[0]}, {"start_app"}} {
			if _, err := b.Ctl(ctx, args...); err != nil {
				return err
			}
		}
	}
	return nil
}

// Node returns the node that RabbitMQ calls name, or nil if there is none.
func (c *Cluster) Node(name string) *Broker {
	for i, known := range c.names {
		if known == name {
			return c.Nodes[i]
		}
	}
	return nil
}

// Close ends every node and removes its data.
func (c *Cluster) Close() error {
	var failures []error
	for _, b := range c.Nodes {
		failures = append(failures, b.Close())
	}
	return errors.Join(failures...)
}
