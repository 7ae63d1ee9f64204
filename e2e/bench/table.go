package main

import (
	"fmt"
	"slices"
	"strings"
)

const tableHeader = "| Case | Bare consumer | Shovel | topicbridge | Ratio | Goal |\n|---|---|---|---|---|---|"

type row struct {
	title, bare, shovel, bridge, ratio, goal string
}

func (r row) String() string {
	return "| " + strings.Join([]string{r.title, r.bare, r.shovel, r.bridge, r.ratio, r.goal}, " | ") + " |"
}

// rateRow takes the rates of the bare consumer, Shovel and the bridge, in that order.
func rateRow(title string, rates []series) (r row, overShovel, ofBare float64) {
	bare, shovel, bridge := rates[0], rates[1], rates[2]
	overShovel, ofBare = bridge.median()/shovel.median(), bridge.median()/bare.median()
	return row{
		title:  title,
		bare:   bare.format(0, "msg/s"),
		shovel: shovel.format(0, "msg/s"),
		bridge: bridge.format(0, "msg/s"),
		ratio:  fmt.Sprintf("%.2f× Shovel, %.0f%% of bare", overShovel, 100*ofBare),
	}, overShovel, ofBare
}

func verdict(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": **not met**"
}

// series is one or more measurements of the same thing.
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

func (s series) format(decimals int, unit string) string {
	return fmt.Sprintf("%.*f %s (%.*f–%.*f)", decimals, s.median(), unit, decimals, slices.Min(s), decimals, slices.Max(s))
}
