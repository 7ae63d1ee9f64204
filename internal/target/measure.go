package target

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/mapper"
)

// SEMP is slow, so a large broker is measured in part. Each of these is about ten seconds' worth.
const (
	mostOtherVPNs     = 30
	mostCountedQueues = 100
)

// Measurement is how the vhosts that go to one broker fit there.
type Measurement struct {
	// Broker is the address of its management API.
	Broker string
	Room   Room
	Needs  []Need

	sites Survey
	due   map[*State][]Change
}

// Measurements are those of a survey's brokers.
type Measurements []Measurement

// Check fails if the changes are known not to fit on some broker.
func (all Measurements) Check() error {
	for _, m := range all {
		err := CheckFit(m.Needs)
		if err != nil && len(all) > 1 {
			return fmt.Errorf("%s: %w", m.Broker, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Measure reads each broker's room, and holds against it the changes that add or update.
func (s Survey) Measure(ctx context.Context) (Measurements, error) {
	return s.MeasureFor(ctx, func(site Site) []Change { return site.Needed() })
}

// MeasureFor is Measure for the changes that due gives for each site.
func (s Survey) MeasureFor(ctx context.Context, due func(Site) []Change) (Measurements, error) {
	byBroker := map[string]Survey{}
	for _, site := range s {
		byBroker[site.Broker()] = append(byBroker[site.Broker()], site)
	}
	var all Measurements
	for _, broker := range slices.Sorted(maps.Keys(byBroker)) {
		sites := byBroker[broker]
		var changes []Change
		bySite := map[*State][]Change{}
		for _, site := range sites {
			bySite[site.State] = due(site)
			changes = append(changes, bySite[site.State]...)
		}
		room, err := sites.readRoom(ctx, changes)
		if err != nil {
			return nil, fmt.Errorf("read the target's limits: %w", err)
		}
		all = append(all, Measurement{Broker: broker, Room: room, Needs: Fit(room, changes), sites: sites, due: bySite})
	}
	return all, nil
}

// roomReader adds up one broker's Message VPNs.
type roomReader struct {
	room Room
	// known holds the subscriptions of the queues that need no counting, by VPN and name.
	known map[[2]string]int
	// mayCount is how many other queues may still be asked.
	mayCount int
}

// readRoom is for sites on one broker. It reads no more than the changes call for.
func (s Survey) readRoom(ctx context.Context, changes []Change) (Room, error) {
	demand := DemandOf(changes)
	layout, err := s[0].Admin.Layout(ctx)
	if err != nil {
		return Room{}, err
	}
	r := roomReader{known: s.knownSubscriptions(), room: Room{VPNs: map[string]Space{}}}
	r.room.Broker = Space{Allowance{Limit: Unknown}, Allowance{Limit: Unknown}, Allowance{Limit: layout.Spool}}
	for _, c := range changes {
		if c.Action == Remove && c.Resource.Kind.IsEndpoint() { // its subscriptions go with it
			r.known[[2]string{c.Resource.vpn(), c.Resource.Name()}] = 0
		}
	}
	if demand.Subscriptions > 0 {
		r.mayCount = mostCountedQueues
	}
	ours := map[string]bool{}
	for _, site := range s {
		vpn := site.Plan.VPN
		if ours[vpn] {
			continue
		}
		ours[vpn] = true
		tenancy, err := r.add(ctx, site.Admin, vpn)
		if err != nil {
			return Room{}, err
		}
		if !tenancy.Missing {
			r.room.VPNs[vpn] = tenancy.Space
		}
	}

	others := slices.DeleteFunc(slices.Clone(layout.VPNs), func(vpn string) bool { return ours[vpn] })
	read := others[:min(len(others), mostOtherVPNs)]
	if demand == (Demand{}) {
		read = nil
	}
	for _, vpn := range read {
		if _, err := r.add(ctx, s[0].Admin, vpn); err != nil {
			return Room{}, err
		}
	}
	if broker := &r.room.Broker; !layout.Whole || len(read) < len(others) {
		broker.Endpoints.Partial, broker.Subscriptions.Partial, broker.Spool.Partial = true, true, true
	}
	return r.room, nil
}

// knownSubscriptions takes a twin that was not read to have those of its plan.
func (s Survey) knownSubscriptions() map[[2]string]int {
	known := map[[2]string]int{}
	for _, site := range s {
		for i, q := range site.Plan.Queues {
			switch {
			case q.Mode == mapper.Skip:
			case site.Read[i] == Whole:
				known[[2]string{site.Plan.VPN, q.Endpoint}] = len(site.Endpoints[i].Subscriptions)
			default:
				known[[2]string{site.Plan.VPN, q.Endpoint}] = len(q.Subscriptions)
			}
		}
	}
	return known
}

// add reads a VPN, and counts it toward the broker.
func (r *roomReader) add(ctx context.Context, admin Admin, vpn string) (Tenancy, error) {
	t, err := admin.Tenancy(ctx, vpn)
	if err != nil || t.Missing {
		return t, err
	}
	for _, queue := range t.Queues {
		count, known := r.known[[2]string{vpn, queue}]
		if !known && r.mayCount == 0 {
			t.Subscriptions.Partial = true
		} else if !known {
			r.mayCount--
			if count, err = admin.CountSubscriptions(ctx, vpn, queue); err != nil {
				return t, err
			}
		}
		t.Subscriptions.Used += int64(count)
	}
	broker := &r.room.Broker
	broker.Endpoints.include(t.Endpoints, t.BrokerEndpoints)
	broker.Subscriptions.include(t.Subscriptions, t.BrokerSubscriptions)
	broker.Spool.include(t.Spool, Unknown)
	return t, nil
}

// include adds a part's use to the whole, whose limit the part may have shown.
func (a *Allowance) include(part Allowance, limit int64) {
	a.Limit, a.Used, a.Partial = max(a.Limit, limit), a.Used+part.Used, a.Partial || part.Partial
}
