package bridge

// ReplyDirection is the broker that a reply's caller is on.
type ReplyDirection string

// The directions, as the metrics name them.
const (
	ToRabbitMQ ReplyDirection = "to_rabbitmq"
	ToTarget   ReplyDirection = "to_target"
)

// ReplyOutcome is what became of a reply.
type ReplyOutcome string

// The outcomes, as the metrics name them.
const (
	ReplyDelivered ReplyOutcome = "delivered"
	// ReplyCallerGone and ReplyForged are dropped. A forged one went to an address that the bridge did not give out.
	ReplyCallerGone ReplyOutcome = "caller_gone"
	ReplyForged     ReplyOutcome = "forged"
	ReplyParked     ReplyOutcome = "parked"
)

// ReplyKind is what replies are counted by.
type ReplyKind struct {
	Direction ReplyDirection
	Outcome   ReplyOutcome
}

// ReplyKinds lists them all.
func ReplyKinds() (kinds []ReplyKind) {
	for _, direction := range []ReplyDirection{ToRabbitMQ, ToTarget} {
		for _, outcome := range []ReplyOutcome{ReplyDelivered, ReplyCallerGone, ReplyForged, ReplyParked} {
			kinds = append(kinds, ReplyKind{direction, outcome})
		}
	}
	return kinds
}

func (v *vhostStats) countReply(direction ReplyDirection, outcome ReplyOutcome) {
	v.update(func(c *VhostCounts) { c.Replies[ReplyKind{direction, outcome}]++ })
}
