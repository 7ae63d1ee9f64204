package amqpside

import (
	"crypto/sha256"
	"encoding/json"
)

// upstreamValue is what a federation upstream, or a member of a set of them, says of where messages come from.
type upstreamValue struct {
	Upstream string  `json:"upstream"`
	URIs     uriList `json:"uri"`
	Exchange string  `json:"exchange"`
	Queue    string  `json:"queue"`
	MaxHops  int     `json:"max-hops"`
}

// upstreamRoute digests the definition of an upstream or a set, less its logins. It is zero for other components.
func upstreamRoute(component string, definition json.RawMessage) (route [sha256.Size]byte) {
	// A field of the wrong type leaves the others read.
	upstreams := make([]upstreamValue, 1)
	switch component {
	case "federation-upstream":
		_ = json.Unmarshal(definition, &upstreams[0])
	case "federation-upstream-set":
		_ = json.Unmarshal(definition, &upstreams)
	default:
		return route
	}
	for i := range upstreams {
		upstreams[i].URIs = upstreams[i].URIs.withoutLogins()
	}
	text, _ := json.Marshal(upstreams) // it holds only strings and numbers
	return sha256.Sum256(text)
}
