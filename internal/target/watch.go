package target

// Watchable is a target whose traffic can be seen without taking any.
type Watchable interface{}
