module github.com/topicbridge/topicbridge/e2e/oracles

go 1.26.0

require (
	github.com/Azure/go-amqp v1.7.0
	github.com/nats-io/nats-server/v2 v2.15.3
	github.com/topicbridge/topicbridge v0.0.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	github.com/dlclark/regexp2 v1.11.5 // indirect
	github.com/rabbitmq/amqp091-go v1.17.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace github.com/topicbridge/topicbridge => ../..
