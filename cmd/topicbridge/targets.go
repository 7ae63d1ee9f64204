package main

import (
	"errors"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/internal/target/solace"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// targetsOf opens the targets that the estate's config names.
func targetsOf(e *estate.Estate) target.Opener { return solace.Opener(e.Config.Target) }

// embeddedSpool bounds the memory that an embedded sandbox gives to messages.
const embeddedSpool = 512 << 20

// embedSandbox starts a sandbox in place of the targets, with a Message VPN for each
// vhost. vpnOf gives "" for a vhost that is to have none.
func embedSandbox(options sandbox.Options, vpns []string, vpnOf func(vhost string) string) (target.Opener, func() error, error) {
	// It stands for no broker in particular, so it takes a plan of any size.
	options.MaxEndpoints, options.MaxSubscriptions = sandbox.MostEndpoints, sandbox.MostSubscriptions
	options.MaxBytes = embeddedSpool
	s, err := sandbox.Start(options)
	if err != nil {
		return nil, nil, err
	}
	targets := map[string]*config.Target{}
	for _, vpn := range vpns {
		address, err := s.AddVPN(vpn)
		if err != nil {
			return nil, nil, errors.Join(err, s.Close())
		}
		targets[vpn] = &config.Target{
			AMQP: amqp10.Options{Nodes: []amqp10.Node{{Address: address}}},
			SEMP: &semp.Options{URL: "http://" + s.SEMPAddr(), Username: "admin"},
		}
	}
	return solace.Opener(func(vhost string) *config.Target { return targets[vpnOf(vhost)] }), s.Close, nil
}
