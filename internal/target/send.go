package target

import (
	"context"

	"github.com/topicbridge/topicbridge/topicside"
)

// SendAndWait returns nil once the target has accepted the message.
func SendAndWait(ctx context.Context, p topicside.Publisher, to topicside.Destination, m *topicside.Message) error {
	receipt, err := p.Send(ctx, to, m)
	if err != nil {
		return err
	}
	return receipt.Wait(ctx)
}
