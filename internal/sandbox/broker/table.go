package broker

import (
	"fmt"
	"slices"
	"sync"
)

// Table holds the settings C of one kind of object, ordered by name. Changing a
// row changes the object at once. It is safe for concurrent use.
type Table[C any] struct {
	mu    *sync.Mutex
	noun  string
	names []string
	rows  map[string]C
	// apply and drop carry a change out on the live object, or veto it.
	apply func(name string, config *C) error
	drop  func(name string) error
}

// Row is one object in a Table.
type Row[C any] struct {
	Name   string
	Config C
}

// Page is a run of rows.
type Page[C any] struct {
	Rows  []Row[C]
	More  bool // rows follow these
	Total int  // rows in the whole table
}

func newTable[C any](mu *sync.Mutex, noun string, apply func(string, *C) error, drop func(string) error) *Table[C] {
	return &Table[C]{mu: mu, noun: noun, rows: map[string]C{}, apply: apply, drop: drop}
}

// Get returns the settings of one object.
func (t *Table[C]) Get(name string) (C, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.get(name)
}

// List returns up to limit rows whose names sort after the given one.
func (t *Table[C]) List(after string, limit int) Page[C] {
	t.mu.Lock()
	defer t.mu.Unlock()
	start, found := slices.BinarySearch(t.names, after)
	if found {
		start++
	}
	end := min(start+limit, len(t.names))
	page := Page[C]{More: end < len(t.names), Total: len(t.names)}
	for _, name := range t.names[start:end] {
		page.Rows = append(page.Rows, Row[C]{name, t.rows[name]})
	}
	return page
}

// Create adds an object that must not exist yet.
func (t *Table[C]) Create(name string, config C) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.has(name) {
		return fmt.Errorf("%s %q %w", t.noun, name, ErrExists)
	}
	return t.put(name, config)
}

// Put adds an object or replaces its settings.
func (t *Table[C]) Put(name string, config C) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.put(name, config)
}

// Delete removes an object and all that belongs to it.
func (t *Table[C]) Delete(name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, err := t.get(name); err != nil {
		return err
	}
	if err := t.drop(name); err != nil {
		return err
	}
	t.forget(name)
	return nil
}

func (t *Table[C]) has(name string) bool {
	_, ok := t.rows[name]
	return ok
}

func (t *Table[C]) get(name string) (C, error) {
	config, ok := t.rows[name]
	if !ok {
		return config, fmt.Errorf("%s %q %w", t.noun, name, ErrNotFound)
	}
	return config, nil
}

func (t *Table[C]) put(name string, config C) error {
	if err := t.apply(name, &config); err != nil {
		return err
	}
	t.store(name, config)
	return nil
}

// store and forget edit the rows without consulting apply or drop.
func (t *Table[C]) store(name string, config C) {
	if i, found := slices.BinarySearch(t.names, name); !found {
		t.names = slices.Insert(t.names, i, name)
	}
	t.rows[name] = config
}

func (t *Table[C]) forget(name string) {
	if i, found := slices.BinarySearch(t.names, name); found {
		t.names = slices.Delete(t.names, i, i+1)
	}
	delete(t.rows, name)
}
