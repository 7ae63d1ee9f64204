package traffic

import (
	"fmt"

	"github.com/topicbridge/topicbridge/mapper"
)

// ServerMayMove reports whether the caller, still on RabbitMQ, would get the answers of a server on the target.
func (c Call) ServerMayMove(p *mapper.VhostPlan) bool {
	if c.Style == InBody {
		return false
	}
	if p.Replies {
		return true
	}
	reply := p.Queue(c.ReplyQueue)
	switch {
	case c.Style != NamedQueue || reply == nil || reply.Mode == mapper.Skip:
		return false
	case reply.Mode == mapper.Mirror:
		return p.Return != nil // which takes what is sent to mirrored twins
	default:
		return true // the caller reads the twin
	}
}

// CallerNeeds lists the config that the caller lacks for moving while its server stays
// on RabbitMQ. No config helps a call of the style InBody.
func (c Call) CallerNeeds(p *mapper.VhostPlan) []string {
	var needs []string
	x := p.Exchange(c.Exchange)
	if x != nil && !x.Return {
		needs = append(needs, fmt.Sprintf("return = true on exchange %q", c.Exchange))
	}
	byNameIsLost := x == nil && p.Return == nil
	if !p.Replies && (c.Style != NamedQueue || byNameIsLost) {
		needs = append(needs, "replies = true")
	}
	return needs
}
