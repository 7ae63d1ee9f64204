package main

import (
	"fmt"
	"slices"
	"strings"
)

const tableHeader = "| Case | Bare consumer | Shovel | Release | topicbridge | Ratio | Goal |\n|---|---|---|---|---|---|---|"

type row struct {
	title, bare, shovel, release, bridge, ratio, goal string
}

func (r row) String() string {
	return "| " + strings.Join([]string{r.title, r.bare, r.shovel, r.release, r.bridge, r.ratio, r.goal}, " | ") + " |"
}

// addRelease shows the release's rates, if it ran, and how the bridge's compare.
func (r *row) addRelease(release, bridge series) {
	if len(release) == 0 {
		return
	}
	r.release = release.format(0, "msg/s")
	if r.ratio != "" {
		r.ratio += ", "
	}
	r.ratio += fmt.Sprintf("%.2f× the release", bridge.median()/release.median())
}

// rateRow takes the rates of the bare consumer, Shovel, the bridge and the release, in that order.
func rateRow(title string, rates []series) (r row, overShovel, ofBare float64) {
	bare, shovel, bridge, release := rates[0], rates[1], rates[2], rates[3]
	overShovel, ofBare = bridge.median()/shovel.median(), bridge.median()/bare.median()
	r = row{
		title:  title,
		bare:   bare.format(0, "msg/s"),
		shovel: shovel.format(0, "msg/s"),
		bridge: bridge.format(0, "msg/s"),
		ratio:  fmt.Sprintf("%.2f× Shovel, %.0f%% of bare", overShovel, 100*ofBare),
	}
	r.addRelease(release, bridge)
	return r, overShovel, ofBare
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
