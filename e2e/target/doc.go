// Package target tries what topicbridge assumes of a Solace broker, with the code that
// doctor runs. Its test needs the build tag e2e, and uses the sandbox unless the
// environment names a broker: see docs/solace-assumptions.md.
package target
