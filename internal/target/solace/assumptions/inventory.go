package assumptions

import (
	"context"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// inventory is what a Message VPN holds as a run begins.
type inventory struct {
	// queues are those that are not scratch.
	queues []string
	// topicEndpoints holds the subscription of each that is not.
	topicEndpoints map[string]string
	// others holds the objects of other runs, each after those that use it.
	others map[runID][]object
	// endpoints counts all.
	endpoints int
}

func takeInventory(ctx context.Context, client *semp.Client, vpn vpnName) (*inventory, error) {
	found := &inventory{topicEndpoints: map[string]string{}, others: map[runID][]object{}}
	for _, kind := range []*target.Kind{target.ClientUsername, target.ClientProfile, target.ACLProfile} {
		// A user who may not list these could not remove them either.
		listed, _ := client.List(ctx, vpn.path(semp.Config, kind))
		found.add(kind, listed)
	}
	for _, kind := range []*target.Kind{target.TopicEndpoint, target.Queue} {
		listed, err := client.List(ctx, vpn.path(semp.Monitor, kind))
		if err != nil {
			return nil, err
		}
		found.add(kind, listed)
		found.endpoints += len(listed)
	}
	return found, nil
}

func (v *inventory) add(kind *target.Kind, listed []semp.Object) {
	for _, attributes := range listed {
		name := text(attributes, kind.IDs[0])
		switch run := runOf(name); {
		case run != "":
			v.others[run] = append(v.others[run], object{kind, name})
		case kind == target.Queue:
			v.queues = append(v.queues, name)
		case kind == target.TopicEndpoint:
			v.topicEndpoints[name] = text(attributes, "destinationTopic")
		}
	}
}

func text(o semp.Object, attribute string) string {
	value, _ := o[attribute].(string)
	return value
}

func number(o semp.Object, attribute string) int64 {
	value, _ := o[attribute].(int64)
	return value
}
