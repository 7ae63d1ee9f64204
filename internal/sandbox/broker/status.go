package broker

// EndpointStatus is a snapshot of an endpoint.
type EndpointStatus struct {
	Temporary    bool
	Messages     int64 // unacknowledged ones included
	SpooledBytes int64
	Taken        int64  // messages spooled since ClearStats
	LastTaken    uint64 // the id of the newest; ids rise over the whole broker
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
		Taken:        e.taken,
		LastTaken:    e.lastTaken,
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

// ClearStats sets an endpoint's counters to zero.
func (v *VPN) ClearStats(id EndpointID) error {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	e, err := v.endpoint(id)
	if err == nil {
		e.taken = 0
	}
	return err
}

// Spool returns the VPN's settings, and the bytes that count against its quota.
func (v *VPN) Spool() (config VPNConfig, spooled int64) {
	v.broker.mu.Lock()
	defer v.broker.mu.Unlock()
	return v.config, v.spooled
}
