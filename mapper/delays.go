package mapper

// Delays is what the config knows of a queue that the topology cannot show for sure:
// whether its messages only wait there to be dead-lettered. The zero value goes by the topology.
type Delays string

// What may be said of a queue.
const (
	DelaysYes      Delays = "yes"      // it has no consumers, and only delays messages
	DelaysNo       Delays = "no"       // it has consumers
	DelaysReplaced Delays = "replaced" // it only delays, and no application relies on that any more
)
