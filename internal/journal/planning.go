package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/mapper"
)

// With returns the plan with its inputs edited. The edit must replace the maps and slices it changes.
func (p *Plan) With(edit func(*Inputs)) (*Plan, error) {
	inputs := p.Inputs
	edit(&inputs)
	return newPlan(inputs, applications(p.VhostPlan), p)
}

// newPlan plans a topology. It returns last if that was made from the same.
func newPlan(inputs Inputs, topology amqpside.Vhost, last *Plan) (*Plan, error) {
	var encoded bytes.Buffer
	if err := errors.Join(json.NewEncoder(&encoded).Encode(inputs), topology.WriteDefinitions(&encoded)); err != nil {
		return nil, err
	}
	if last != nil && bytes.Equal(last.encoded, encoded.Bytes()) {
		return last, nil
	}
	planned, err := inputs.plan(topology)
	if err != nil {
		return nil, err
	}
	return &Plan{VhostPlan: planned, Inputs: inputs, encoded: encoded.Bytes()}, nil
}

func (in Inputs) plan(topology amqpside.Vhost) (*mapper.VhostPlan, error) {
	options := mapper.Options{Vhosts: map[string]mapper.VhostOptions{topology.Name: in.Options}}
	if in.SharesVPN { // the planner names twins by the root only if it sees a second tenant
		root := in.Options.Naming.Root + "&other" // no twin's name can start with it
		tenant := mapper.VhostOptions{VPN: in.Options.VPN, Naming: mapper.Naming{Root: root}}
		options.Vhosts[topology.Name+"-other"] = tenant
	}
	planned, err := mapper.NewPlan(&amqpside.Topology{Vhosts: []amqpside.Vhost{topology}}, options)
	if err != nil {
		return nil, err
	}
	return planned.Vhosts[0], nil
}

// decodePlan reverses the encoding of newPlan.
func decodePlan(encoded []byte, vhost string) (*Plan, error) {
	p := &Plan{encoded: encoded}
	topology, err := decodeLineAndTopology(encoded, vhost, &p.Inputs)
	if err != nil {
		return nil, err
	}
	p.VhostPlan, err = p.plan(topology)
	return p, err
}

// decodeLineAndTopology reads a line of JSON and then a definitions export.
func decodeLineAndTopology[T any](text []byte, vhost string, line *T) (amqpside.Vhost, error) {
	rest := bytes.NewReader(text)
	decoder := json.NewDecoder(rest)
	if err := decoder.Decode(line); err != nil {
		return amqpside.Vhost{}, err
	}
	topology, err := amqpside.ReadDefinitions(io.MultiReader(decoder.Buffered(), rest), vhost)
	if err != nil {
		return amqpside.Vhost{}, err
	}
	if len(topology.Vhosts) != 1 {
		return amqpside.Vhost{}, fmt.Errorf("it holds %d vhosts", len(topology.Vhosts))
	}
	topology.Vhosts[0].Name = vhost // a backup may have been restored under another name
	return topology.Vhosts[0], nil
}
