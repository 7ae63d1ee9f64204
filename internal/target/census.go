package target

// Census tells what each endpoint holds, and who reads it.
type Census interface{}
