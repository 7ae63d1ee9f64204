// Package journal keeps the one truth about a vhost's migration: numbered versions,
// each with all that is needed to get the same plan in any process. A version is
// appended only on top of the one that its writer read.
package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrConflict means that another writer has appended first. Load, and decide again.
var ErrConflict = errors.New("the journal has been changed by another writer")

// Journal is one process's knowledge of a vhost's journal. It is safe for concurrent use.
type Journal struct {
	vhost string
	// reader is nil if the journal is only in memory.
	reader Reader
	// format1 gives the plans of an earlier release the options that it did not store.
	format1 Wanted

	mu       sync.Mutex // one load or append at a time
	versions atomic.Pointer[Versions]
	listing  listing // as of the last load
}

// New returns a journal that has not been loaded. With a nil reader it lives in memory alone.
func New(reader Reader, configured Wanted) *Journal {
	j := &Journal{vhost: configured.Plan.Name, reader: reader, format1: configured}
	j.versions.Store(new(Versions))
	return j
}

// Stored reports whether other processes can see the journal.
func (j *Journal) Stored() bool { return j.reader != nil }

// Versions returns what was last loaded or appended. It never blocks.
func (j *Journal) Versions() Versions { return *j.versions.Load() }

// Load catches up with what other processes have appended.
func (j *Journal) Load(ctx context.Context) (Versions, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	err := j.load(ctx)
	return j.Versions(), err
}

func (j *Journal) load(ctx context.Context) (err error) {
	if j.reader == nil {
		return nil
	}
	const attempts = 5 // a version that is listed may be removed before it is read
	for range attempts {
		err = j.loadOnce(ctx)
		if !errors.Is(err, ErrNoRecord) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	return nil
}

func (j *Journal) loadOnce(ctx context.Context) error {
	names, err := j.reader.List(ctx)
	if err != nil {
		return err
	}
	listed, known := newListing(names), j.Versions()
	numbers := listed.numbers()
	// A node of a cluster may list an older state, and a journal may have been deleted.
	if len(numbers) == 0 || len(known) > 0 && numbers[len(numbers)-1] < known.Newest().Number {
		j.listing = listed
		return nil
	}
	var loaded Versions
	for _, number := range slices.Backward(numbers) {
		if len(loaded) > 0 && number < loaded[0].Oldest {
			break // not yet removed, or brought back by a backup
		}
		v, err := j.read(ctx, listed, number, slices.Concat(known, loaded))
		if err != nil {
			return fmt.Errorf("version %d: %w", number, err)
		}
		loaded = append(loaded, v)
	}
	slices.Reverse(loaded)
	j.listing = listed
	j.versions.Store(&loaded)
	return nil
}

// Confirm is Load for a process that must go on while the management API is down:
// it also succeeds if the writer shows that nothing has been appended.
func (j *Journal) Confirm(ctx context.Context, w Writer) (Versions, error) {
	versions, err := j.Load(ctx)
	if err == nil || len(versions) == 0 {
		return versions, err
	}
	// In this order, since a version is removed only after its successor is there.
	newest := versions.Newest().Number
	followed, nextErr := w.Has(ctx, headName(newest+1))
	there, thisErr := w.Has(ctx, headName(newest))
	if errors.Join(nextErr, thisErr) == nil && there && !followed {
		return versions, nil
	}
	return versions, err
}

// Append stores base's successor, as edited, unless the edit changes nothing.
// base is what Load returned, and an edit of an empty one must set a plan.
func (j *Journal) Append(ctx context.Context, w Writer, base Versions, edit func(*Version)) (Versions, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.Versions().Newest() != base.Newest() {
		return j.Versions(), ErrConflict
	}
	next := successorOf(base, edit)
	if len(base) > 0 && next.sameAs(base.Newest()) && (j.reader == nil || j.listing.has(base.Newest().Number)) {
		return base, nil
	}
	if j.reader != nil {
		if err := j.store(ctx, w, next, base); err != nil {
			return j.Versions(), err
		}
	}
	if newest := j.Versions().Newest(); newest == nil || newest.Number < next.Number {
		appended := slices.DeleteFunc(append(slices.Clone(base), next), func(v *Version) bool { return v.Number < next.Oldest })
		j.versions.Store(&appended)
	}
	if j.reader != nil {
		_ = j.removeBefore(ctx, w, next.Oldest) // what is left is ignored, and goes with a later append
	}
	return j.Versions(), nil
}

func successorOf(base Versions, edit func(*Version)) *Version {
	if len(base) > 0 {
		next := base.Newest().successor(base.Newest().Number + 1)
		edit(next)
		return next
	}
	// Starting from the time puts a new journal after any that a backup may bring back.
	first := new(Version).successor(time.Now().UnixMilli())
	edit(first)
	first.ForgetBacklog()
	return first
}

// store writes a version, and makes sure that it counts. Declaring it would
// succeed too if others had used its number and removed it again.
func (j *Journal) store(ctx context.Context, w Writer, next *Version, base Versions) error {
	if err := j.write(ctx, w, next); err != nil {
		return err
	}
	names, err := j.reader.List(ctx)
	if err != nil && len(base) > 0 {
		if followsBase, hasErr := w.Has(ctx, headName(base.Newest().Number)); hasErr == nil && followsBase {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	j.listing = newListing(names)
	if numbers := j.listing.numbers(); len(numbers) == 0 || numbers[len(numbers)-1] <= next.Number {
		return nil
	}
	if err := j.load(ctx); err != nil {
		return err
	}
	if j.Versions().Newest().Oldest > next.Number {
		return ErrConflict
	}
	return nil
}

// Update appends to whatever is newest, for an edit that depends on nothing else.
func (j *Journal) Update(ctx context.Context, w Writer, edit func(next *Version, base Versions)) (Versions, error) {
	base := j.Versions()
	for {
		versions, err := j.Append(ctx, w, base, func(next *Version) { edit(next, base) })
		if !errors.Is(err, ErrConflict) {
			return versions, err
		}
		if base, err = j.Load(ctx); err != nil {
			return base, err
		}
	}
}

// UpdateUnder is Update for an edit that was worked out from a plan, which may be nil. If another
// plan is in effect by now, it makes no edit and reports that it was overtaken.
func (j *Journal) UpdateUnder(ctx context.Context, w Writer, p *Plan, edit func(next *Version, base Versions)) (versions Versions, overtaken bool, err error) {
	versions, err = j.Update(ctx, w, func(next *Version, base Versions) {
		overtaken = base.Plan() != p
		if !overtaken {
			edit(next, base)
		}
	})
	return versions, overtaken, err
}

// Clear removes the whole journal.
func (j *Journal) Clear(ctx context.Context, w Writer) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.versions.Store(new(Versions))
	if j.reader == nil {
		return nil
	}
	names, err := j.reader.List(ctx)
	if err != nil {
		return err
	}
	j.listing = newListing(names)
	if err := j.removeBefore(ctx, w, fenceNumber+1); err != nil {
		return err
	}
	return w.Delete(ctx, cutOverName)
}
