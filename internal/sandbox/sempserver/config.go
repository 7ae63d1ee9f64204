package sempserver

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

// config answers a request to the config API.
func (s *Server) config(r *request) (response, error) {
	if r.shape == "msgVpns" && r.id == nil && r.method == http.MethodGet {
		return r.respondPage(s.readableVPNs(r)), nil
	}
	if r.shape == "msgVpns" {
		return vpnSchema.serve(r, s.broker.VPNs)
	}
	v, err := s.vpnOf(r)
	if err != nil {
		return response{}, err
	}
	switch r.shape {
	case "msgVpns/queues":
		return queueSchema.serve(r, v.Queues)
	case "msgVpns/topicEndpoints":
		return topicEndpointSchema.serve(r, v.TopicEndpoints)
	case "msgVpns/clientUsernames":
		return usernameSchema.serve(r, v.Usernames)
	case "msgVpns/clientProfiles":
		return clientProfileSchema.serve(r, v.ClientProfiles)
	case "msgVpns/aclProfiles":
		return aclProfileSchema.serve(r, v.ACLProfiles)
	case "msgVpns/queues/subscriptions":
		subscriptions, err := v.Subscriptions(r.parents[1])
		if err != nil {
			return response{}, err
		}
		return subscriptionSchema.serve(r, subscriptions)
	case "msgVpns/aclProfiles/publishTopicExceptions":
		exceptions, _, err := v.ACLExceptions(r.parents[1])
		if err != nil {
			return response{}, err
		}
		return publishExceptionSchema.serve(r, exceptions)
	case "msgVpns/aclProfiles/subscribeTopicExceptions":
		_, exceptions, err := v.ACLExceptions(r.parents[1])
		if err != nil {
			return response{}, err
		}
		return subscribeExceptionSchema.serve(r, exceptions)
	}
	return response{}, r.unsupported()
}

func (s *Server) vpnOf(r *request) (*broker.VPN, error) {
	if !strings.HasPrefix(r.shape, "msgVpns/") {
		return nil, r.unsupported()
	}
	return s.broker.VPN(r.parents[0])
}

// serve answers a request for the objects in table.
func (s *schema[C]) serve(r *request, table *broker.Table[C]) (response, error) {
	if r.id == nil {
		switch r.method {
		case http.MethodGet:
			return r.respondPage(s.list(r, table)), nil
		case http.MethodPost:
			return s.create(r, table)
		}
		return response{}, r.unsupported()
	}
	key, err := s.key(r.id)
	if err != nil {
		return response{}, err
	}
	switch {
	case r.method == http.MethodDelete:
		return response{}, table.Delete(key)
	case r.method == http.MethodPut && s.defaults != nil:
		return s.write(r, r.id, s.defaults(), table.Put)
	case r.method == http.MethodGet, r.method == http.MethodPatch && s.defaults != nil:
		config, err := table.Get(key)
		if err != nil {
			return response{}, err
		}
		if r.method == http.MethodPatch {
			return s.write(r, r.id, config, table.Put)
		}
		return r.respondItem(s.show(r, r.id, config)), nil
	}
	return response{}, r.unsupported()
}

// key returns the name that an id has in a table.
func (s *schema[C]) key(id []string) (string, error) {
	if len(id) != len(s.id) {
		return "", fmt.Errorf("%w id: want %s, with other commas percent-encoded", broker.ErrInvalid, strings.Join(s.id, ","))
	}
	if s.idChoices != nil && !slices.Contains(s.idChoices, id[0]) {
		return "", fmt.Errorf("%w %s: want one of %q", broker.ErrInvalid, s.id[0], s.idChoices)
	}
	return strings.Join(id, ","), nil
}

func (s *schema[C]) list(r *request, table *broker.Table[C]) page {
	found := table.List(r.after, r.count)
	p := page{total: found.Total}
	for _, row := range found.Rows {
		p.items = append(p.items, s.show(r, strings.SplitN(row.Name, ",", len(s.id)), row.Config))
		if found.More {
			p.next = row.Name
		}
	}
	return p
}

func (s *schema[C]) create(r *request, table *broker.Table[C]) (response, error) {
	var id []string
	for _, name := range s.id {
		raw, present := r.body[name]
		if !present {
			return response{}, fmt.Errorf("%w %s", errMissing, name)
		}
		part, ok := decode[string](raw)
		if !ok {
			return response{}, fmt.Errorf("%w %s: want a string", broker.ErrInvalid, name)
		}
		id = append(id, part)
	}
	var config C
	if s.defaults != nil {
		config = s.defaults()
	}
	return s.write(r, id, config, table.Create)
}

// write lays the request's body over config and stores the result.
func (s *schema[C]) write(r *request, id []string, config C, store func(string, C) error) (response, error) {
	key, err := s.key(id)
	if err != nil {
		return response{}, err
	}
	identity := s.identity(r, id)
	for _, name := range slices.Sorted(maps.Keys(r.body)) {
		if want, identifying := identity[name]; identifying {
			if got, ok := decode[string](r.body[name]); !ok || got != want {
				return response{}, fmt.Errorf("%w %s: the URI says %q", broker.ErrInvalid, name, want)
			}
			continue
		}
		i := slices.IndexFunc(s.attributes, func(a attribute[C]) bool { return a.name == name })
		if i < 0 {
			return response{}, fmt.Errorf("%w attribute %q: the sandbox does not know it", broker.ErrInvalid, name)
		}
		if err := s.attributes[i].set(&config, r.body[name]); err != nil {
			return response{}, fmt.Errorf("%w %s: %w", broker.ErrInvalid, name, err)
		}
	}
	if err := store(key, config); err != nil {
		return response{}, err
	}
	return r.respondItem(s.show(r, id, config)), nil
}

// identity returns the attributes that name an object and its parents.
func (s *schema[C]) identity(r *request, id []string) object {
	data := object{}
	for i, name := range s.parents {
		data[name] = r.parents[i]
	}
	for i, name := range s.id {
		data[name] = id[i]
	}
	return data
}

func (s *schema[C]) show(r *request, id []string, config C) item {
	data := s.identity(r, id)
	for _, a := range s.attributes {
		if a.get != nil {
			data[a.name] = a.get(&config)
		}
	}
	return item{id: id, data: data}
}
