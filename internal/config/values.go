package config

import (
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
)

// These read optional attributes. Each gives the zero value for an absent one.

func oneOf[T ~string](c *checker, value *string, at hcl.Range, choices ...T) T {
	if value == nil {
		return ""
	}
	if !slices.Contains(choices, T(*value)) {
		quoted := make([]string, len(choices))
		for i, choice := range choices {
			quoted[i] = `"` + string(choice) + `"`
		}
		c.reject(at, "Invalid value", "Choose one of %s.", strings.Join(quoted, ", "))
	}
	return T(*value)
}

func (c *checker) between(value *int, at hcl.Range, lowest, highest int) int {
	if value == nil {
		return 0
	}
	if *value < lowest || *value > highest {
		c.reject(at, "Value out of range", "Give a number from %d to %d.", lowest, highest)
	}
	return *value
}

func (c *checker) duration(value *string, at hcl.Range, shortest time.Duration) time.Duration {
	if value == nil {
		return 0
	}
	d, err := time.ParseDuration(*value)
	if err != nil || d < shortest {
		c.reject(at, "Invalid duration", `Give a duration of at least %s, such as "30s" or "24h".`, shortest)
	}
	return d
}
