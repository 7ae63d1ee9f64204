package mapper

import "slices"

// No wildcard means "any level but that of an absent header". This file says it in
// other ways where it can. What is left is spelt out by presentPrefixes.

// presenceOnly returns the places where p asks for a header whatever its value.
func (v *view) presenceOnly(p pattern) (places []int) {
	for i := range v.headers {
		if place := placesPerHeader * i; p[place] == present && p[place+1] == oneWord {
			places = append(places, place)
		}
	}
	return places
}

// subtract returns patterns for what is in p and not in q. It can do so only
// if q asks nothing more than p does, but that headers be present or absent.
func (v *view) subtract(p, q pattern) (rest []pattern, ok bool) {
	both, overlaps := intersect(p, q)
	if !overlaps {
		return []pattern{p}, true
	}
	for i := range v.headers {
		place := placesPerHeader * i
		switch both[place] {
		case p[place]:
			continue
		case present:
			rest = append(rest, p.replacing(place, absent))
		case absent:
			rest = append(rest, p.replacing(place, present))
		}
		both = both.replacing(place, oneWord)
	}
	return rest, slices.Equal(both, p)
}

// preferAbsent turns "anything, except with the header" into "without the header".
func (v *view) preferAbsent(regions []region, b *budget) []region {
	if len(v.headers) == 0 {
		return regions
	}
	var done []region
	for pending := slices.Clone(regions); len(pending) > 0; pending = pending[1:] {
		r := pending[0]
		rest, ok := v.subtractAnException(r)
		if !ok {
			done = append(done, r)
			continue
		}
		for _, keys := range rest {
			if part, ok := r.narrow(keys, nil, b); ok {
				pending = append(pending, part)
			}
		}
	}
	return done
}

func (v *view) subtractAnException(r region) (rest []pattern, ok bool) {
	for _, exception := range r.except {
		if rest, ok := v.subtract(r.keys, exception); ok {
			return rest, true
		}
	}
	return nil, false
}

// exceptAbsent turns "with the header" into "anything, except without the header",
// wherever that exception takes nothing from the other patterns.
func (v *view) exceptAbsent(s share, b *budget) share {
	if !slices.ContainsFunc(s.patterns, func(p pattern) bool { return len(v.presenceOnly(p)) > 0 }) {
		return s
	}
	wanted, index := slices.Clone(s.patterns), newPatternSet(s.patterns)
	for i, p := range wanted {
		places := v.presenceOnly(p)
		widest := p
		for _, place := range places {
			widest = widest.replacing(place, oneWord)
		}
		for _, place := range places {
			if unwanted, ok := v.outside(widest.replacing(place, absent), wanted, index, b); ok {
				s.patterns[i] = s.patterns[i].replacing(place, oneWord)
				s.exceptions = append(s.exceptions, unwanted...)
			}
		}
	}
	s.patterns, s.exceptions = minimise(s.patterns, b), minimise(s.exceptions, b)
	return s
}

// outside returns patterns for what is in p and in none of the indexed others, if
// it can, and if none of them would have to be spelt out.
func (v *view) outside(p pattern, others []pattern, index *patternSet, b *budget) ([]pattern, bool) {
	rest := []pattern{p}
	overlapping := index.overlapping(nil, p, b)
	slices.Sort(overlapping)
	for _, id := range overlapping {
		var smaller []pattern
		for _, part := range rest {
			parts, ok := v.subtract(part, others[id])
			if !ok || !b.spend(4) {
				return nil, false
			}
			smaller = append(smaller, parts...)
		}
		rest = smaller
	}
	spelt := slices.ContainsFunc(rest, func(p pattern) bool { return len(v.presenceOnly(p)) > 0 })
	return rest, !spelt && !b.exhausted()
}
