package semp

import "context"

// Reply is an answer of the API, as it came. It holds nothing of the request's
// credentials or body.
type Reply struct {
	Method, Path string
	Status       int
	Body         []byte
}

type recorderKey struct{}

// WithRecorder returns a context whose requests have each of their answers passed
// to record, which may be called from several goroutines at once.
func WithRecorder(ctx context.Context, record func(Reply)) context.Context {
	return context.WithValue(ctx, recorderKey{}, record)
}

func recordReply(ctx context.Context, reply Reply) {
	if record, ok := ctx.Value(recorderKey{}).(func(Reply)); ok {
		record(reply)
	}
}
