package broker

// EndpointStatus is a snapshot of an endpoint.
type EndpointStatus struct {
	Temporary    bool
	Messages     int64 // unacknowledged ones included
	SpooledBytes int64
	Unacked      int
	Topic        string // topic endpoints only
	Selector     string // topic endpoints only
	Flows        []FlowStatus
}

// FlowStatus is a snapshot of a consumer.
type FlowStatus struct {
	ID       uint64 // rises in order of binding
	Username string
	Active   bool
	Unacked  int
	Selector string
}

// Status returns a snapshot of an endpoint.
func (v *VPN) Status(id EndpointID) (EndpointStatus, error) {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	e, err := v.endpoint(id)
	if err != nil {
		return EndpointStatus{}, err
	}
	status := EndpointStatus{
		Temporary:    e.temporary,
		Messages:     e.depth,
		SpooledBytes: e.spooled,
		Topic:        e.topic(),
		Selector:     e.selector.Text,
	}
	for i, c := range e.consumers {
		flow := FlowStatus{
			ID:       c.id,
			Username: c.client.username,
			Active:   i < len(e.activeConsumers()),
			Unacked:  len(c.held) - len(c.outbox),
			Selector: c.selector.Text,
		}
		status.Unacked += flow.Unacked
		status.Flows = append(status.Flows, flow)
	}
	return status, nil
}

// Spool returns the VPN's settings, and the bytes that count against its quota.
func (v *VPN) Spool() (config VPNConfig, spooled int64) {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	return v.config, v.spooled
}
