package report

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// Fewer stars in a row, or fewer subscriptions in a series, are easier to read in full.
	longRun     = 4
	shortSeries = 3

	starsNote = "*{5} stands for five * in a row, and *{1..7} for a subscription with each number of them from 1 to 7."
)

// foldStars shortens each long run of * in a topic or a binding key.
func foldStars(text, separator string) string {
	var folded []string
	for levels := strings.Split(text, separator); len(levels) > 0; {
		run := leadingStars(levels)
		if run < longRun {
			folded, levels = append(folded, levels[0]), levels[1:]
		} else {
			folded, levels = append(folded, fmt.Sprintf("*{%d}", run)), levels[run:]
		}
	}
	return strings.Join(folded, separator)
}

func leadingStars(levels []string) int {
	if other := slices.IndexFunc(levels, func(level string) bool { return level != "*" }); other >= 0 {
		return other
	}
	return len(levels)
}

// starRun is a subscription, cut around its first run of *. With no such run, it is all in before.
type starRun struct {
	before, after string
	length        int
}

func firstStarRun(subscription string) starRun {
	levels := strings.Split(subscription, "/")
	start := slices.Index(levels, "*")
	if start < 0 {
		return starRun{before: subscription}
	}
	run := starRun{length: leadingStars(levels[start:])}
	for _, level := range levels[:start] {
		run.before += level + "/"
	}
	for _, level := range levels[start+run.length:] {
		run.after += "/" + level
	}
	return run
}

// foldSubscriptions shortens long runs of *, and writes as one the series that a # before a word expands to.
func foldSubscriptions(subscriptions []string) []string {
	folded := []string{}
	ends := func(subscription string) [2]string {
		run := firstStarRun(subscription)
		return [2]string{run.before, run.after}
	}
	for _, series := range groupBy(subscriptions, ends) {
		lengths := slices.Sorted(slices.Values(mapped(series, func(s string) int { return firstStarRun(s).length })))
		lengths = slices.Compact(lengths)
		least, most := lengths[0], lengths[len(lengths)-1]
		if least > 0 && len(lengths) >= shortSeries && most-least+1 == len(lengths) {
			run := firstStarRun(series[0])
			series = []string{fmt.Sprintf("%s*{%d..%d}%s", run.before, least, most, run.after)}
		}
		for _, subscription := range series {
			folded = append(folded, foldStars(subscription, "/"))
		}
	}
	return folded
}

// withStarsFolded returns a copy of the queue to show, and whether that differs.
func (q *Queue) withStarsFolded() (_ *Queue, differs bool) {
	folded := *q
	folded.Subscriptions = foldSubscriptions(q.Subscriptions)
	differs = slices.ContainsFunc(folded.Subscriptions, func(s string) bool { return strings.Contains(s, "*{") })
	folded.Bindings = slices.Clone(q.Bindings)
	for i, b := range q.Bindings {
		folded.Bindings[i].RoutingKey = foldStars(b.RoutingKey, ".")
		differs = differs || folded.Bindings[i].RoutingKey != b.RoutingKey
	}
	if !differs {
		return q, false
	}
	return &folded, true
}
