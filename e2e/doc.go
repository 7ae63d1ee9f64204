// Package e2e tests the built binary against a real RabbitMQ. The tests need
// the build tag e2e: run them with make test.
package e2e
