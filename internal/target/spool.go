package target

import (
	"fmt"
	"maps"
	"slices"

	"github.com/topicbridge/topicbridge/amqpside"
	"github.com/topicbridge/topicbridge/internal/report/term"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

const (
	// DefaultQuota is an endpoint's in MB, unless it is given another.
	DefaultQuota int64 = 5000
	// DefaultSpool is what a default broker has in MB, for all its Message VPNs.
	DefaultSpool int64 = 1500
)

// QuotaAttribute names the attribute that bounds an endpoint's messages, in MB.
func (k *Kind) QuotaAttribute() string {
	if k == TopicEndpoint {
		return "maxSpoolUsage"
	}
	return "maxMsgSpoolUsage"
}

// BoundedMark is the dead message queue of a mirror that has the config's quota, and is never made.
// By it the target itself tells that quota from an operator's, whatever the config says by then.
const BoundedMark = amqpside.ReservedPrefix + "nowhere.bounded"

// BoundMirrors gives the VPN's mirrored twins a quota in MB, which they lose once they hold originals.
func BoundMirrors(vpn *Resource, quota int64) {
	for _, r := range vpn.Children {
		if r.Role == Mirror {
			r.Attributes[r.Kind.QuotaAttribute()], r.Attributes[DeadMsgQueue] = quota, BoundedMark
		}
	}
}

// correctBounded adapts the update of a twin that has been a bounded mirror so far.
func (r *Resource) correctBounded(update Change, actual semp.Object) {
	quota := r.Kind.QuotaAttribute()
	_, planned := r.Attributes[quota]
	switch {
	case r.Role == Mirror: // the mark stays as long as the quota may
		delete(update.From, DeadMsgQueue)
		delete(update.To, DeadMsgQueue)
	case !planned && r.Quota(actual) < DefaultQuota:
		update.From[quota], update.To[quota] = actual[quota], DefaultQuota
	}
}

// SpoolWarning tells that mirrors which nobody reads can fill a spool.
type SpoolWarning struct {
	Problem string
	// Quota is one in MB with which they would take at most half of what is free.
	Quota int64
}

// SafeMirrorQuota is the quota with which some mirrors take at most half of a spool's free MB.
func SafeMirrorQuota(free, twins int64) int64 { return max(free/2/twins, 1) }

// Remedy returns config lines that bound the mirrors: one for the target block, and one for the top level.
func (w SpoolWarning) Remedy() (quota, ttl string) {
	return fmt.Sprintf("mirror_quota_mb = %d", w.Quota), `queue "*" { mirror_ttl = "1h" }`
}

// What follows from a full spool, and from a full twin.
const (
	SpoolConsequence = "A full spool refuses every publisher that shares it."
	QuotaConsequence = "A full twin's copies wait on RabbitMQ, so give mirrors a TTL as well."
)

// mirrorLoad is what some mirrors may hold, in MB.
type mirrorLoad struct{ twins, quota int64 }

func (l *mirrorLoad) add(quotas map[string]int64) {
	for _, quota := range quotas {
		l.twins++
		l.quota += quota
	}
}

// SpoolWarnings has one for each broker whose mirrors can fill a spool once the measured changes are made.
func (all Measurements) SpoolWarnings() (warnings []SpoolWarning) {
	for _, m := range all {
		if warning := m.spoolWarning(); warning.Problem != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// spoolWarning tells of the spool that calls for the lowest quota.
func (m Measurement) spoolWarning() (worst SpoolWarning) {
	consider := func(load mirrorLoad, spool Allowance, whose string) {
		free := max(spool.Limit-spool.Used, 0) / Megabyte
		if spool.Limit == Unknown || load.twins == 0 || load.quota <= free {
			return
		}
		quota := SafeMirrorQuota(free, load.twins)
		if worst.Problem == "" || quota < worst.Quota {
			const problem = "unread mirrors can fill the spool: %s may hold %d MB, and %s has %d MB, of which %d are free"
			worst = SpoolWarning{fmt.Sprintf(problem, term.Count(int(load.twins), "mirrored twin"), load.quota, whose, spool.Limit/Megabyte, free), quota}
		}
	}
	var total mirrorLoad
	byVPN := map[string]mirrorLoad{}
	for _, site := range m.sites {
		load, quotas := byVPN[site.Plan.VPN], site.quotasAfter(m.due[site.State])
		load.add(quotas)
		total.add(quotas)
		byVPN[site.Plan.VPN] = load
	}
	for _, vpn := range slices.Sorted(maps.Keys(byVPN)) {
		consider(byVPN[vpn], m.spoolOf(vpn), fmt.Sprintf("Message VPN %q", vpn))
	}
	if spool := m.Room.Broker.Spool; spool.Limit == Unknown {
		spool.Limit = DefaultSpool * Megabyte
		consider(total, spool, "a default broker (this SEMP user cannot see the real one's spool)")
	} else {
		consider(total, spool, "the whole broker")
	}
	return worst
}

// spoolOf also knows that of a VPN which is about to be made.
func (m Measurement) spoolOf(vpn string) Allowance {
	if space, exists := m.Room.VPNs[vpn]; exists {
		return space.Spool
	}
	for _, changes := range m.due {
		if len(changes) > 0 && changes[0].Resource.Kind == VPN && changes[0].Resource.Name() == vpn {
			return Allowance{Limit: changes[0].Resource.Quota(changes[0].Resource.Initial) * Megabyte}
		}
	}
	return Allowance{Limit: Unknown}
}

// MirrorQuota adds up the mirrors' quotas in MB, as the changes leave them.
func (s *State) MirrorQuota(changes []Change) int64 {
	var load mirrorLoad
	load.add(s.quotasAfter(changes))
	return load.quota
}

// quotasAfter returns the mirrors' quotas as the changes leave them.
func (s *State) quotasAfter(changes []Change) map[string]int64 {
	quotas := map[string]int64{}
	maps.Copy(quotas, s.MirrorQuotas)
	for _, c := range changes {
		r := c.Resource
		_, changed := c.To[r.Kind.QuotaAttribute()]
		switch {
		case r.Role != Mirror:
		case c.Action == Create:
			quotas[r.Name()] = r.Quota(r.Body())
		case changed:
			quotas[r.Name()] = r.Quota(c.To)
		}
	}
	return quotas
}

// Quota reads the object's, in MB, from some attributes of it.
func (r *Resource) Quota(attributes semp.Object) int64 {
	if quota, given := attributes[r.Kind.QuotaAttribute()].(int64); given {
		return quota
	}
	return DefaultQuota
}
