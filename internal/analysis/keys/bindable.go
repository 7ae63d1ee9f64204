package keys

import (
	"fmt"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Bindable returns a binding of the vhost in a form that a RabbitMQ of that version takes.
func Bindable(v *amqpside.Vhost, b amqpside.Binding, brokerVersion string) (amqpside.Binding, error) {
	broker := amqpside.Vhost{BrokerVersion: brokerVersion}
	if broker.OlderThan(4, 3) {
		return b, nil
	}
	x, _ := v.Exchange(b.Source)
	key, ok := x.BindableKey(b.RoutingKey)
	if !ok {
		return b, fmt.Errorf(`RabbitMQ %s refuses a new binding with more than two "#", as in %q on exchange %q`, brokerVersion, b.RoutingKey, b.Source)
	}
	b.RoutingKey = key
	return b, nil
}
