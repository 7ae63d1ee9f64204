package broker

import "fmt"

// Limits bound the whole broker, whatever its Message VPNs are allowed.
type Limits struct {
	Endpoints     int64
	Subscriptions int64
	// Bytes bounds the memory that spooled messages take.
	Bytes int64
}

// SpoolMB is Bytes as SEMP gives it.
func (l Limits) SpoolMB() int64 { return (l.Bytes + megabyte - 1) / megabyte }

// Limits returns the broker's.
func (b *Broker) Limits() Limits { return b.opts.Limits }

func (v *VPN) roomForEndpoint() error {
	b := v.broker
	all := 0
	for _, other := range b.vpns {
		all += len(other.endpoints)
	}
	switch {
	case int64(len(v.endpoints)) >= v.config.MaxEndpoints:
		return fmt.Errorf("%w: the Message VPN allows %d endpoints", ErrLimit, v.config.MaxEndpoints)
	case int64(all) >= b.opts.Limits.Endpoints:
		return fmt.Errorf("%w: the broker allows %d endpoints", ErrLimit, b.opts.Limits.Endpoints)
	}
	return nil
}

func (v *VPN) roomForSubscription() error {
	b := v.broker
	var all int64
	for _, other := range b.vpns {
		all += other.subscriptionCount
	}
	switch {
	case v.subscriptionCount >= v.config.MaxSubscriptions:
		return fmt.Errorf("%w: the Message VPN allows %d subscriptions", ErrLimit, v.config.MaxSubscriptions)
	case all >= b.opts.Limits.Subscriptions:
		return fmt.Errorf("%w: the broker allows %d subscriptions", ErrLimit, b.opts.Limits.Subscriptions)
	}
	return nil
}
