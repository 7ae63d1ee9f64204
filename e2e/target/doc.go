// Package target tests what topicbridge assumes of a Solace broker. The tests
// need the build tag e2e, and run against the sandbox unless the environment
// names a broker: see docs/solace-assumptions.md.
package target
