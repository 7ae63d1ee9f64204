package findings

// Findings about delay queues.
var (
	DelayQueues = kind("delay-queues", Warning, "Applications delay messages by leaving them in queues until they expire.",
		"This needs RabbitMQ until it is replaced: the twins do not pass messages on as these queues do, so a producer on the target would lose the delay or the message. "+
			"A cutover leaves the delay queues bound and their messages waiting on RabbitMQ, and moves everything else.",
		`Keep these producers on RabbitMQ until they delay in another way, then give the delay queues delays = "replaced". `+
			`They need no twins, so they can have mode = "skip". If one has consumers after all, give it delays = "no".`)
	MayDelay = kind("may-delay", Info, "A queue with a TTL dead-letters to one queue, and the topology does not show whether it has consumers.",
		"It is planned as a work queue whose twin expires messages into the other's. Draining it starts each message's TTL again, so one that only waits there would be late.",
		`If it only delays messages, give it delays = "yes" before it is drained. Otherwise nothing, or delays = "no".`)
)
