package sempserver

import (
	"fmt"
	"strconv"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

// monitor answers a GET of the monitor API.
func (s *Server) monitor(r *request) (response, error) {
	if r.shape == "" {
		data := object{"version": platform, "guaranteedMsgingMaxMsgSpoolUsage": s.broker.Limits().SpoolMB()}
		return response{Data: r.selection.apply(data)}, nil
	}
	if r.shape == "msgVpns" {
		return s.monitorVPNs(r)
	}
	v, err := s.vpnOf(r)
	if err != nil {
		return response{}, err
	}
	switch {
	case r.shape == "msgVpns/queues":
		return monitorEndpoints(r, v, broker.Queue, &queueSchema)
	case r.shape == "msgVpns/topicEndpoints":
		return monitorEndpoints(r, v, broker.TopicEndpoint, &topicEndpointSchema)
	case r.shape == "msgVpns/queues/subscriptions":
		return s.config(r)
	case r.shape == "msgVpns/queues/txFlows" && r.id == nil:
		return monitorFlows(r, v, broker.Queue, &queueSchema)
	case r.shape == "msgVpns/topicEndpoints/txFlows" && r.id == nil:
		return monitorFlows(r, v, broker.TopicEndpoint, &topicEndpointSchema)
	}
	return response{}, r.unsupported()
}

func (s *Server) monitorVPNs(r *request) (response, error) {
	if r.id != nil {
		it, err := s.vpnStatus(r, r.id)
		if err != nil {
			return response{}, err
		}
		return r.respondItem(it), nil
	}
	p := s.readableVPNs(r)
	live := p.items[:0]
	for _, listed := range p.items {
		if it, err := s.vpnStatus(r, listed.id); err == nil {
			live = append(live, it)
		}
	}
	p.items = live
	return r.respondPage(p), nil
}

func (s *Server) vpnStatus(r *request, id []string) (item, error) {
	name, err := vpnSchema.key(id)
	if err != nil {
		return item{}, err
	}
	v, err := s.broker.VPN(name)
	if err != nil {
		return item{}, err
	}
	config, spooled := v.Spool()
	it := vpnSchema.show(r, id, config)
	it.data["msgSpoolUsage"] = spooled
	it.data["maxEffectiveEndpointCount"] = min(config.MaxEndpoints, s.broker.Limits().Endpoints)
	it.data["maxEffectiveSubscriptionCount"] = min(config.MaxSubscriptions, s.broker.Limits().Subscriptions)
	return it, nil
}

// monitorEndpoints shows what the config API does, and each endpoint's state.
func monitorEndpoints(r *request, v *broker.VPN, kind broker.EndpointKind, s *schema[endpoint]) (response, error) {
	if r.id == nil {
		p := s.list(r, v.Endpoints(kind))
		live := p.items[:0]
		for _, it := range p.items {
			// An endpoint that has gone since it was listed just shortens the page.
			if status, err := v.Status(broker.EndpointID{Kind: kind, Name: it.id[0]}); err == nil {
				live = append(live, withStatus(it, kind, status))
			}
		}
		p.items = live
		return r.respondPage(p), nil
	}
	name, err := s.key(r.id)
	if err != nil {
		return response{}, err
	}
	config, err := v.Endpoints(kind).Get(name)
	if err != nil {
		return response{}, err
	}
	status, err := v.Status(broker.EndpointID{Kind: kind, Name: name})
	if err != nil {
		return response{}, err
	}
	return r.respondItem(withStatus(s.show(r, r.id, config), kind, status)), nil
}

func withStatus(it item, kind broker.EndpointKind, status broker.EndpointStatus) item {
	it.data["durable"] = !status.Temporary
	it.data["msgSpoolUsage"] = status.SpooledBytes
	it.data["spooledMsgCount"] = status.Taken
	it.data["lastSpooledMsgId"] = status.LastTaken
	it.data["bindCount"] = len(status.Flows)
	it.data["txUnackedMsgCount"] = status.Unacked
	if kind == broker.TopicEndpoint {
		it.data["destinationTopic"] = status.Topic
		it.data["selector"] = status.Selector
	}
	it.collections = object{
		"msgs":    object{"count": status.Messages},
		"txFlows": object{"count": len(status.Flows)},
	}
	return it
}

func monitorFlows(r *request, v *broker.VPN, kind broker.EndpointKind, s *schema[endpoint]) (response, error) {
	status, err := v.Status(broker.EndpointID{Kind: kind, Name: r.parents[1]})
	if err != nil {
		return response{}, err
	}
	p, last := page{total: len(status.Flows)}, ""
	for _, flow := range status.Flows {
		key := fmt.Sprintf("%020d", flow.ID) // sorts as the number does
		if key <= r.after {
			continue
		}
		if len(p.items) == r.count {
			p.next = last
			break
		}
		data := s.identity(r, r.parents[1:])
		data["flowId"] = flow.ID
		data["clientName"] = flow.Username
		data["unackedMsgCount"] = flow.Unacked
		data["selector"] = flow.Selector
		data["activityState"] = "inactive"
		if flow.Active {
			data["activityState"] = "active-consumer"
		}
		p.items = append(p.items, item{id: []string{strconv.FormatUint(flow.ID, 10)}, data: data, collections: object{}})
		last = key
	}
	return r.respondPage(p), nil
}
