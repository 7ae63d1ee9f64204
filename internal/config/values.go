package config

import (
	"regexp"
	"slices"
	"strconv"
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

var (
	sizePattern = regexp.MustCompile(`^([0-9]+(?:\.[0-9]+)?) ?([A-Za-z]*)$`)
	sizeUnits   = map[string]float64{
		"": 1, "B": 1, "KB": 1e3, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40,
	}
)

func (c *checker) size(value *string, at hcl.Range, smallest int64) int64 {
	const largest = 1 << 40
	if value == nil {
		return 0
	}
	var bytes float64
	if match := sizePattern.FindStringSubmatch(*value); match != nil {
		number, _ := strconv.ParseFloat(match[1], 64) // too large a number is infinite
		bytes = number * sizeUnits[match[2]]
	}
	if bytes >= float64(smallest) && bytes <= largest {
		return int64(bytes)
	}
	c.reject(at, "Invalid size", `Give a size from %dMiB to 1TiB, such as "256MiB" or "2GB".`, smallest>>20)
	return 0
}
