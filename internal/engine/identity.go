//go:build linux

package engine

import (
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/store"
)

// An original belongs to a thing, and not to its name. This file deals with things that get another name,
// and with names that come to mean another thing.

// followRenames gives a new id to the record of a link that was renamed, and returns the new ids. The records move
// all at once, because links may have swapped names. One that is in the way and stays is that of a link that is gone.
func (t *transaction) followRenames(ids []string) []string {
	var links host.Links
	defer links.Close()
	arrived, left := map[string]*store.Record{}, map[string]bool{}
	for _, id := range ids {
		for !left[id] {
			to := t.renamed(id, &links)
			if to == id {
				break
			}
			arrived[to], left[id], id = t.record(id), true, to
		}
	}
	for id := range left {
		t.updates[id] = nil
	}
	maps.Copy(t.updates, arrived)
	return slices.Collect(maps.Keys(arrived))
}

func (t *transaction) renamed(id string, links *host.Links) string {
	name, key, _ := strings.Cut(id, ":")
	if d := t.drivers[name]; d != nil {
		if mover, ok := d.Driver.(Mover); ok && t.record(id) != nil && t.record(id).Memo != nil {
			return name + ":" + mover.Moved(key, t.record(id).Memo, links)
		}
	}
	return id
}

// followMoves gives a new id to the record of a path whose directory has been replaced by a symbolic link.
// It returns the new ids.
func (t *transaction) followMoves(x *expansion, ids []string, failed map[string]bool) (moved []string) {
	paths := host.Paths{Mounts: x.mounts}
	for _, id := range ids {
		if x.targets[id] != nil {
			continue
		}
		name, key, _ := strings.Cut(id, ":")
		record, d := t.record(id), t.drivers[name]
		if record == nil || d == nil || d.Layout() != InTree || failed[itemOf(id, record)] {
			continue
		}
		resolved, err := paths.Parent(key)
		if to := name + ":" + resolved; err == nil && (t.record(to) == nil || t.record(to).Gone != 0 && to != id) {
			t.updates[to], t.updates[id], t.moved[to] = record, nil, true
			moved = append(moved, to)
		}
	}
	return moved
}

// checkHolder makes sure that a path is still the one whose original is on record, where someone else has
// mounted, unmounted or linked something above it. It is if it holds what Keelson wrote.
func (t *transaction) checkHolder(s *step, x *expansion) {
	if s.driver.Layout() != InTree || s.held || s.later != "" || s.Released != "" || errors.Is(s.Err, host.ErrSilent) {
		return
	}
	s.under = x.mounts.Holding(s.Key)
	old := s.Record
	if old == nil || old.Under == s.under && !t.moved[s.id] {
		return
	}
	if s.From[Content] != "" && checksum(s.From, old.Managed) == old.Wrote {
		return
	}
	if unmounted := !t.moved[s.id] && !x.mounts.Has(old.Under); unmounted && s.target != nil && s.target.declared() {
		s.Err = fmt.Errorf("it was on the filesystem at %s, which is not mounted: mount that, or remove the item and declare it again", old.Under)
	} else if unmounted && s.target != nil {
		s.held = true
	} else {
		s.target, s.From, s.Err, s.Missing, t.moved[s.id] = nil, nil, nil, nil, false
		s.Release("the path no longer leads to what Keelson changed, so that cannot be restored; the history keeps a copy of its original")
	}
}

// checksum sums the values of the given fields, whose names are joined by commas.
func checksum(values Fields, fields string) (sum uint32) {
	for field := range strings.SplitSeq(fields, ",") {
		sum = crc32.Update(sum+1, crc32.IEEETable, []byte(values[field]))
	}
	return sum
}
