package bridge

import (
	"errors"

	"github.com/topicbridge/topicbridge/internal/config"
	"github.com/topicbridge/topicbridge/internal/sandbox"
	"github.com/topicbridge/topicbridge/topicside/amqp10"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// EmbedSandbox starts a sandbox and turns o into a trial against it. The caller
// closes the sandbox after the bridge has stopped.
func (o *Options) EmbedSandbox(options sandbox.Options) (*sandbox.Sandbox, error) {
	s, err := sandbox.Start(options)
	if err != nil {
		return nil, err
	}
	o.Trial, o.Apply, o.Targets = true, true, map[string]*config.Target{}
	for _, p := range o.Estate.Plan.Vhosts {
		address, err := s.AddVPN(p.VPN)
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		o.Targets[p.Name] = &config.Target{
			AMQP: amqp10.Options{Nodes: []amqp10.Node{{Address: address}}},
			SEMP: &semp.Options{URL: "http://" + s.SEMPAddr(), Username: "admin"},
		}
	}
	return s, nil
}
