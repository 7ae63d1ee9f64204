// Package solace is the target as Solace has it: messages over AMQP 1.0, and
// administration over SEMP v2. Nothing else in the product dials the target.
package solace

import (
	"context"
	"errors"
	"strings"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Opener opens the target that configOf gives for a vhost, which may be nil.
func Opener(configOf func(vhost string) *config.Target) target.Opener {
	vpns := new(vpnLists)
	return func(vhost string) target.Target {
		b := &broker{config: configOf(vhost)}
		if b.config == nil {
			b.config = new(config.Target)
		}
		b.publishers = newPool(b.config.AMQP)
		if b.config.SEMP != nil {
			b.admin = &admin{config: b.config, client: semp.New(*b.config.SEMP), vpns: vpns}
		}
		return b
	}
}

type broker struct {
	config     *config.Target
	admin      *admin // nil without SEMP
	publishers *pool
}

func (b *broker) Address() (address target.Address) {
	for _, node := range b.config.AMQP.Nodes {
		address.Nodes = append(address.Nodes, strings.TrimSuffix(node.Address+"/"+node.Vhost, "/"))
	}
	if b.config.SEMP != nil {
		address.Admin = b.config.SEMP.URL
	}
	return address
}

var errNoSEMP = errors.New(`there is no target with SEMP: give a config with -c FILE whose target block has semp { url = "http://user:password@host:8080" }`)

func (b *broker) Admin() (target.Admin, error) {
	if b.admin == nil {
		return nil, errNoSEMP
	}
	return b.admin, nil
}

func (b *broker) Close() {
	if b.admin != nil {
		b.admin.client.Close()
	}
}

var errNoURLs = errors.New(`the target has no "urls"`)

func (b *broker) Publisher(ctx context.Context) (topicside.Publisher, error) {
	if len(b.config.AMQP.Nodes) == 0 {
		return nil, errNoURLs
	}
	return b.publishers.publisher(ctx)
}

func (b *broker) Receiver(ctx context.Context, source target.Source, credit int) (target.Receiver, error) {
	return receive(ctx, b.config.AMQP, source, credit)
}

func dialError(err error) error {
	if errors.Is(err, amqp10.ErrNoAnswer) {
		return target.DownError{Err: err}
	}
	return err
}
