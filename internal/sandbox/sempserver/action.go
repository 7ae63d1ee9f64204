package sempserver

import (
	"strings"

	"github.com/topicbridge/topicbridge/internal/sandbox/broker"
)

// action answers a PUT to the action API.
func (s *Server) action(r *request) error {
	v, err := s.vpnOf(r)
	if err != nil {
		return err
	}
	collection, action, _ := strings.Cut(strings.TrimPrefix(r.shape, "msgVpns/"), "/")
	kind, isEndpoint := endpointKinds[collection]
	switch {
	case !isEndpoint || r.id != nil:
	case action == "deleteMsgs":
		return v.DeleteMessages(broker.EndpointID{Kind: kind, Name: r.parents[1]})
	case action == "clearStats":
		return v.ClearStats(broker.EndpointID{Kind: kind, Name: r.parents[1]})
	}
	return r.unsupported()
}

var endpointKinds = map[string]broker.EndpointKind{"queues": broker.Queue, "topicEndpoints": broker.TopicEndpoint}
