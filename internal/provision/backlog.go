package provision

import (
	"context"

	"github.com/topicbridge/topicbridge/mapper"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// Backlog is a twin that holds messages.
type Backlog struct {
	Queue     string      `json:"queue"`
	Mode      mapper.Mode `json:"mode"`
	Messages  int         `json:"messages"`
	Consumers int         `json:"consumers"`
}

// Backlogs lists the plan's twins that are not empty.
func (t *Target) Backlogs(ctx context.Context, p *mapper.VhostPlan) ([]Backlog, error) {
	vpn := semp.Monitor.Join(VPN.Collection, p.VPN)
	depths := map[*Kind]map[string]int{}
	var backlogs []Backlog
	for _, q := range p.Queues {
		kind := Queue
		if q.SelectorBy == mapper.ByEndpoint {
			kind = TopicEndpoint
		}
		var err error
		if depths[kind] == nil {
			if depths[kind], err = t.client.Depths(ctx, vpn.Join(kind.Collection), kind.IDs[0]); err != nil && !semp.Is(err, semp.CodeNotFound) {
				return nil, err
			}
		}
		if messages := depths[kind][q.Endpoint]; messages > 0 && q.Mode != mapper.Skip {
			flows, err := t.client.List(ctx, vpn.Join(kind.Collection, q.Endpoint).Join("txFlows"))
			if err != nil {
				return nil, err
			}
			backlogs = append(backlogs, Backlog{q.Name, q.Mode, messages, len(flows)})
		}
	}
	return backlogs, nil
}

// Discard deletes the messages in a twin. The broker may finish that later.
func (t *Target) Discard(ctx context.Context, p *mapper.VhostPlan, q *mapper.QueuePlan) error {
	return t.client.Do(ctx, semp.Action.Join(VPN.Collection, p.VPN).Join(Queue.Collection, q.Endpoint).Join("deleteMsgs"))
}

// Consumers counts those that are bound to a twin.
func (t *Target) Consumers(ctx context.Context, p *mapper.VhostPlan, q *mapper.QueuePlan) (int, error) {
	flows, err := t.client.List(ctx, semp.Monitor.Join(VPN.Collection, p.VPN).Join(Queue.Collection, q.Endpoint).Join("txFlows"))
	if semp.Is(err, semp.CodeNotFound) {
		return 0, nil
	}
	return len(flows), err
}

// Depths counts the messages in each queue of the VPN.
func (t *Target) Depths(ctx context.Context, p *mapper.VhostPlan) (map[string]int, error) {
	return t.client.Depths(ctx, semp.Monitor.Join(VPN.Collection, p.VPN).Join(Queue.Collection), Queue.IDs[0])
}
