// Package oracles compares our matchers with ones that other people wrote: wildcards
// with nats-server's, and selectors with RabbitMQ's SQL filters for streams. It also
// holds our AsyncAPI to the published schemas.
//
// It is a module of its own, so that nats-server and the validator stay out of the product's go.mod.
package oracles
