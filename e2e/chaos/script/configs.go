package script

import "maps"

func (d *drawer) current() Config { return d.configs[len(d.configs)-1] }

// exported makes a new current config, with the same modes and a new export.
func (d *drawer) exported() Config { return d.adopt(d.current().Modes) }

// edited makes a new current config, in which at least one queue has another mode.
func (d *drawer) edited() Config {
	modes := maps.Clone(d.current().Modes)
	changed := pick(d, movable)
	for _, queue := range movable {
		if queue == changed || d.percent(35) {
			modes[queue] = (modes[queue] + 1 + Mode(d.rand.IntN(2))) % (Moved + 1)
		}
	}
	return d.adopt(modes)
}

func (d *drawer) adopt(modes map[string]Mode) Config {
	d.version++
	d.configs = append(d.configs, Config{Version: d.version, Modes: modes, Taxonomy: d.current().Taxonomy})
	return d.current()
}

// meantConfig is the current config, or one that once was.
func (d *drawer) meantConfig() Config {
	if d.percent(50) {
		return d.exported()
	}
	return pick(d, d.configs)
}

// anyConfig may also be one that no cutover is ever run with.
func (d *drawer) anyConfig() Config {
	if d.percent(60) {
		return d.meantConfig()
	}
	old := pick(d, d.configs)
	c := Config{Version: old.Version, Taxonomy: old.Taxonomy, Modes: map[string]Mode{}, NoReturn: d.percent(30)}
	for _, queue := range movable {
		c.Modes[queue] = pick(d, []Mode{Mirror, Drain, Moved})
	}
	if d.percent(60) {
		c.Skip = pick(d, movable)
	}
	return c
}
