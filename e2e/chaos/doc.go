// Package chaos plays seeded sequences of what operators and applications do
// against the built binary, and accounts for every confirmed message. The tests
// need the build tag e2e: see docs/chaos.md.
package chaos
