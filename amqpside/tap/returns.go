package tap

import "context"

// NewTolerantPipeline opens a mandatory pipeline for messages to queues that may be gone. One that
// reaches no queue fails alone with ErrUnroutable, and the pipeline goes on. Its Confirms must be
// awaited once each, in order. Of those in flight with one routing key, the earliest take the blame.
func (c *Conn) NewTolerantPipeline(ctx context.Context) (*Pipeline, error) {
	p := &Pipeline{conn: c, mandatory: true, inquiries: make(chan inquiry), ended: make(chan struct{})}
	if err := p.open(ctx, p.countReturns); err != nil {
		return nil, err
	}
	return p, nil
}

// inquiry asks whether a message with the routing key has been returned, and uses that return up.
type inquiry struct {
	key      string
	returned chan bool
}

// countReturns answers inquiries until the channel closes.
func (p *Pipeline) countReturns() {
	defer close(p.ended)
	returned := map[string]int{}
	for {
		select {
		case r, open := <-p.returns:
			if !open {
				return
			}
			returned[r.RoutingKey]++
		case i := <-p.inquiries:
			count := returned[i.key]
			i.returned <- count > 0
			if count > 1 {
				returned[i.key]--
			} else {
				delete(returned, i.key)
			}
		}
	}
}

// wasRouted reports false if the message has been returned, or may have been.
func (p *Pipeline) wasRouted(key string) bool {
	i := inquiry{key, make(chan bool, 1)}
	select {
	case p.inquiries <- i:
		return !<-i.returned
	case <-p.ended:
		return false
	}
}
