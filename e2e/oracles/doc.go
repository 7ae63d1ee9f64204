// Package oracles compares our matchers with ones that other people wrote: wildcards
// with nats-server's, and selectors with RabbitMQ's SQL filters for streams.
//
// It is a module of its own, so that nats-server stays out of the product's go.mod.
package oracles
