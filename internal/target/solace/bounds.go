package solace

import (
	"context"
	"errors"
	"strings"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

func (a *admin) Layout(ctx context.Context) (target.Layout, error) {
	spool, err := a.brokerSpool(ctx)
	if err != nil {
		return target.Layout{}, err
	}
	global, err := a.globalAccess(ctx)
	if err != nil {
		return target.Layout{}, err
	}
	anyWillDo := func([]semp.Object) bool { return true } // a VPN that is newer has little in it
	vpns, err := a.vpns.of(a.config.SEMP).Get(ctx, vpnListAge, anyWillDo, a.listVPNs)
	if err != nil && !isHidden(err) {
		return target.Layout{}, err
	}
	whole := err == nil && target.NoAccess.Below(global)
	return target.Layout{VPNs: texts(vpns, target.VPN.IDs[0]), Whole: whole, Spool: spool}, nil
}

func (a *admin) brokerSpool(ctx context.Context) (bytes int64, err error) {
	broker, err := a.getIfShown(ctx, semp.Monitor)
	return limit(broker, "guaranteedMsgingMaxMsgSpoolUsage", target.Megabyte), err
}

func limit(object semp.Object, attribute string, unit int64) int64 {
	value, shown := object[attribute].(int64)
	if !shown {
		return target.Unknown
	}
	return value * unit
}

func (a *admin) Tenancy(ctx context.Context, vpn string) (target.Tenancy, error) {
	status, err := a.client.Get(ctx, target.InVPN(semp.Monitor, vpn))
	if semp.Is(err, semp.CodeNotFound) {
		return target.Tenancy{Missing: true}, nil
	}
	if err != nil && !isHidden(err) {
		return target.Tenancy{}, err
	}
	var t target.Tenancy
	t.Endpoints.Limit, t.BrokerEndpoints = ownAndBrokers(status, "maxEndpointCount", "maxEffectiveEndpointCount")
	t.Subscriptions.Limit, t.BrokerSubscriptions = ownAndBrokers(status, "maxSubscriptionCount", "maxEffectiveSubscriptionCount")
	t.Spool.Limit = limit(status, "maxMsgSpoolUsage", target.Megabyte)
	t.Spool.Used, _ = status["msgSpoolUsage"].(int64)
	t.Spool.Partial = status == nil
	for _, kind := range endpointKinds {
		// The monitor API also lists temporary endpoints, which count as well.
		objects, err := a.client.List(ctx, kind.Path(semp.Monitor, vpn))
		if isHidden(err) {
			t.Endpoints.Partial, t.Subscriptions.Partial = true, true
		} else if err != nil {
			return t, err
		}
		t.Endpoints.Used += int64(len(objects))
		t.Queues = append(t.Queues, texts(objects, target.Queue.IDs[0])...)
	}
	return t, nil
}

// ownAndBrokers reads a VPN's limit. Only the broker's can make the effective one lower.
func ownAndBrokers(vpn semp.Object, configured, effective string) (own, brokers int64) {
	own, brokers = limit(vpn, configured, 1), limit(vpn, effective, 1)
	switch {
	case own == target.Unknown:
		return brokers, target.Unknown
	case brokers >= own:
		return own, target.Unknown
	default:
		return own, brokers
	}
}

func (a *admin) CountSubscriptions(ctx context.Context, vpn, queue string) (int, error) {
	found, err := a.client.List(ctx, subscriptionsOf(vpn, queue))
	if _, refused := errors.AsType[*semp.Error](err); refused && strings.HasPrefix(queue, "#") { // a temporary queue is not in the config API
		return 0, nil
	}
	if isHidden(err) {
		return 0, nil
	}
	return len(found), err
}
