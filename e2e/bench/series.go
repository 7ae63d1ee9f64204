package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// series is any number of measurements of the same thing.
type series []float64

// quantile interpolates between the two nearest measurements.
func (s series) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s))
	rank := q * float64(len(s)-1)
	below := int(rank)
	above := min(below+1, len(s)-1)
	return sorted[below] + (rank-float64(below))*(sorted[above]-sorted[below])
}

func (s series) median() float64 { return s.quantile(0.5) }

// over is the ratio of the two medians.
func (s series) over(other series) float64 { return s.median() / other.median() }

// less subtracts from each measurement the one that took turns with it.
func (s series) less(other series) series {
	differences := make(series, len(s))
	for i := range s {
		differences[i] = s[i] - other[i]
	}
	return differences
}

// format gives the median and the range, or nothing for an empty series.
func (s series) format() string {
	if len(s) == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s–%s)", figure(s.median()), figure(slices.Min(s)), figure(slices.Max(s)))
}

// figure gives three significant digits, which is more than runs agree on.
func figure(value float64) string {
	if value < 999.5 {
		return fmt.Sprintf("%.3g", value)
	}
	unit := math.Pow(10, math.Floor(math.Log10(value))-2)
	return withCommas(int(math.Round(value/unit) * unit))
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}

func times(ratio float64) string { return fmt.Sprintf("%.2f×", ratio) }

func percent(ratio float64) string { return fmt.Sprintf("%.0f%%", 100*ratio) }
