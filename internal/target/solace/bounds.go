package solace

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/topicbridge/topicbridge/internal/target"
	"github.com/topicbridge/topicbridge/topicside/semp"
)

// isHidden reports whether the broker has answered that it does not show an object.
// A login that it refuses altogether fails the reading of the twins.
func isHidden(err error) bool {
	return semp.Is(err, semp.CodeUnauthorized) || semp.Is(err, semp.CodeNotFound) || semp.Is(err, codeUnsupported)
}

// The codes of a request that the broker takes from nobody, or not in its present state.
const (
	codeUnsupported semp.Code = 14
	codeNotAllowed  semp.Code = 89
)

// getIfShown returns no attributes for an object that is hidden.
func (a *admin) getIfShown(ctx context.Context, object semp.Path) (semp.Object, error) {
	attributes, err := a.client.Get(ctx, object)
	if isHidden(err) {
		return nil, nil
	}
	return attributes, err
}

const aboutUser = semp.Config + "/about/user"

func (a *admin) globalAccess(ctx context.Context) (target.Access, error) {
	user, err := a.getIfShown(ctx, aboutUser)
	level, _ := user["globalAccessLevel"].(string)
	return target.Access(level), err
}

func (a *admin) Rights(ctx context.Context, vpn string) (target.Rights, error) {
	rights := target.Rights{Username: a.config.SEMP.Username}
	var err error
	if rights.Global, err = a.globalAccess(ctx); err != nil || rights.Global == "" {
		return rights, err
	}
	if !rights.Global.Below(target.ReadWrite) { // that holds in every VPN, even one that is yet to be made
		rights.VPN = target.ReadWrite
		return rights, nil
	}
	vpns, err := a.client.List(ctx, aboutUser.Join(target.VPN.Collection))
	if isHidden(err) {
		return rights, nil
	}
	if err != nil {
		return rights, err
	}
	rights.VPN = target.NoAccess
	for _, listed := range vpns {
		if level, _ := listed["accessLevel"].(string); idOf(target.VPN, listed)[0] == vpn {
			rights.VPN = target.Access(level)
		}
	}
	return rights, nil
}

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
	status, err := a.client.Get(ctx, inVPN(semp.Monitor, vpn))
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
		objects, err := a.client.List(ctx, inVPN(semp.Monitor, vpn).Join(kind.Collection))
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
	found, err := a.client.List(ctx, inVPN(semp.Config, vpn).Join(target.Queue.Collection, queue).Join(target.Subscription.Collection))
	if _, refused := errors.AsType[*semp.Error](err); refused && strings.HasPrefix(queue, "#") { // a temporary queue is not in the config API
		return 0, nil
	}
	if isHidden(err) {
		return 0, nil
	}
	return len(found), err
}

func (a *admin) Request(c target.Change) (target.Request, bool) {
	root, _, _ := strings.Cut(strings.TrimSuffix(a.config.SEMP.URL, "/"), "/SEMP")
	request := func(method string, at semp.Path, attributes semp.Object) (target.Request, bool) {
		r := target.Request{Method: method, URL: root + "/SEMP/v2" + string(at)}
		if attributes != nil {
			body, _ := json.Marshal(attributes) // strings, booleans and numbers all encode
			r.Body = string(body)
		}
		return r, true
	}
	switch r := c.Resource; c.Action {
	case target.Create:
		return request(http.MethodPost, path(semp.Config, r.Parent).Join(r.Kind.Collection), r.Body())
	case target.Update:
		return request(http.MethodPatch, path(semp.Config, r), c.To)
	case target.Remove:
		return request(http.MethodDelete, path(semp.Config, r), nil)
	default:
		return target.Request{}, false
	}
}
