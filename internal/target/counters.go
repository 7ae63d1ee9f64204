package target

// Counters tells how many messages endpoints have taken in.
type Counters interface{}
