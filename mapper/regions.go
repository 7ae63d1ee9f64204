package mapper

import "slices"

// region is a set of messages: those of one pattern, less the exceptions.
type region struct {
	keys   pattern
	except []pattern // each within keys
}

// narrow returns the part of r within keys and outside the further exceptions.
func (r region) narrow(keys pattern, further []pattern, b *budget) (region, bool) {
	keys, ok := intersect(r.keys, keys)
	if !ok || keys.impossible() || !b.spend(4+len(r.except)+len(further)) {
		return region{}, false
	}
	part := region{keys: keys}
	for _, exception := range slices.Concat(r.except, further) {
		if inside, ok := intersect(exception, keys); ok && !inside.impossible() {
			part.except = append(part.except, inside)
		}
	}
	if len(part.except) == 0 {
		return part, true
	}
	part.except = minimise(part.except, b)
	return part, b.spend(8*len(part.except)) && !newPatternSet(part.except).covers(keys, b)
}

// unite expresses the union of regions as patterns and exceptions. An exception
// holds for a whole queue, so a region whose exceptions would cut into another
// region is left to the bridge.
func unite(regions []region, b *budget) (patterns, exceptions []pattern) {
	patterns = make([]pattern, 0, len(regions))
	var excepted []region
	for _, r := range regions {
		if len(r.except) == 0 {
			patterns = append(patterns, r.keys)
		} else {
			excepted = append(excepted, r)
		}
	}
	if len(excepted) == 0 {
		return minimise(patterns, b), nil
	}

	plain := newPatternSet(patterns)
	for again := true; again && !b.exhausted(); {
		again = false
		for i := range excepted {
			needed := slices.DeleteFunc(slices.Clone(excepted[i].except), func(exception pattern) bool {
				return plain.covers(exception, b) || slices.ContainsFunc(excepted, func(other region) bool { return other.contains(exception, b) })
			})
			if len(needed) < len(excepted[i].except) {
				excepted[i].except, again = needed, true
				if len(needed) == 0 {
					plain.add(excepted[i].keys, 0)
					patterns = append(patterns, excepted[i].keys)
				}
			}
		}
	}

	var kept []region
	for _, r := range excepted {
		cutsPlain := func(exception pattern) bool { return len(plain.overlapping(nil, exception, b)) > 0 }
		clashes := func(other region) bool { return r.cuts(other, b) || other.cuts(r, b) }
		if !plain.covers(r.keys, b) && !slices.ContainsFunc(r.except, cutsPlain) && !slices.ContainsFunc(kept, clashes) && !b.exhausted() {
			kept = append(kept, r)
			patterns = append(patterns, r.keys)
			exceptions = append(exceptions, r.except...)
		}
	}
	return minimise(patterns, b), minimise(exceptions, b)
}

// contains reports whether every key of p is surely in r.
func (r region) contains(p pattern, b *budget) bool {
	if !b.spend(1) || !r.keys.includes(p) {
		return false
	}
	return !slices.ContainsFunc(r.except, func(exception pattern) bool { return overlap(exception, p) || !b.spend(1) })
}

// cuts reports whether an exception of r may take keys from the other region.
func (r region) cuts(other region, b *budget) bool {
	if !b.spend(len(r.except) + len(other.except)) {
		return true
	}
	var outside *patternSet // built on demand, since most regions lie apart
	for _, exception := range r.except {
		both, ok := intersect(exception, other.keys)
		if !ok {
			continue
		}
		if outside == nil {
			outside = newPatternSet(other.except)
		}
		if !outside.covers(both, b) {
			return true
		}
	}
	return false
}
