package target

// Bounds tells what the broker has room for, and what its manager may do.
type Bounds interface{}
