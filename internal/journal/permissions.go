package journal

import (
	"time"

	"github.com/topicbridge/topicbridge/amqpside/tap"
)

// Permissions lists what writing a journal takes, with one version standing for all.
func Permissions() []tap.Permission {
	head := headName(time.Now().UnixMilli())
	return []tap.Permission{
		{Right: tap.ConfigureExchange, Name: fenceName},
		{Right: tap.ConfigureExchange, Name: cutOverName},
		{Right: tap.ConfigureExchange, Name: head},
		// RabbitMQ takes the head's token for an alternate exchange.
		{Right: tap.ReadExchange, Name: head},
		{Right: tap.WriteExchange, Name: head + ".token"},
	}
}
