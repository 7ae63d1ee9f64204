package child

import (
	"context"
	"regexp"
)

var (
	bridging         = regexp.MustCompile(`msg=bridging`)
	sandboxAddresses = regexp.MustCompile(`(?ms)^amqp amqp://(\S+)\n.*^semp http://(\S+)\n`)
)

// AwaitBridging waits until "topicbridge run" is consuming.
func (p *Process) AwaitBridging(ctx context.Context) error {
	_, err := p.Await(ctx, bridging)
	return err
}

// AwaitSandbox waits until "topicbridge sandbox" listens, and returns its addresses as host:port.
func (p *Process) AwaitSandbox(ctx context.Context) (amqp, semp string, err error) {
	match, err := p.Await(ctx, sandboxAddresses)
	if err != nil {
		return "", "", err
	}
	return match[1], match[2], nil
}
