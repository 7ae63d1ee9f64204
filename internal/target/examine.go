package target

// Examinable is a target that doctor can put its questions to.
type Examinable interface{}
