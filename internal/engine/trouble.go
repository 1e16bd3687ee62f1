//go:build linux

package engine

import (
	"cmp"
	"slices"
	"time"

	"keelson.dev/keelson/internal/store"
)

// A resource that drifts ContestedAfter times, each within ContestWindow of when it could last be
// repaired, is contested. It and one whose repair fails are tried ever more rarely.
const (
	ContestedAfter = 5
	ContestWindow  = time.Minute
	LongestBackoff = 10 * time.Minute
)

type trouble struct {
	store.Trouble
	repairs, failures int
}

// troubles holds the resources that were repaired lately, or could not be.
type troubles map[string]*trouble

func backoff(n int) time.Duration { return min(time.Second<<min(n, 20), LongestBackoff) }

func (ts troubles) of(id string) *trouble {
	if ts[id] == nil {
		ts[id] = &trouble{Trouble: store.Trouble{ID: id}}
	}
	return ts[id]
}

// repaired reports whether the resource is now contested.
func (ts troubles) repaired(id string, now time.Time) bool {
	t := ts.of(id)
	if now.Sub(t.NextTry) > ContestWindow {
		t.repairs = 0
	}
	t.repairs++
	t.failures, t.Error, t.NextTry = 0, "", now
	if t.Contested = t.repairs >= ContestedAfter; t.Contested {
		t.NextTry = now.Add(backoff(t.repairs - ContestedAfter))
	}
	return t.Contested
}

func (ts troubles) failed(id string, err error, now time.Time) {
	t := ts.of(id)
	t.Error, t.NextTry = err.Error(), now.Add(backoff(t.failures))
	t.failures++
}

// clean notes that a resource is as it should be, and reports whether it is out of trouble.
func (ts troubles) clean(id string, now time.Time) bool {
	if t := ts[id]; t != nil && (t.Error != "" || now.Sub(t.NextTry) > ContestWindow) {
		delete(ts, id)
	}
	return ts[id] == nil
}

// waiting returns the resources that are not to be touched yet.
func (ts troubles) waiting(now time.Time) map[string]bool {
	ids := map[string]bool{}
	for id, t := range ts {
		if now.Before(t.NextTry) {
			ids[id] = true
		}
	}
	return ids
}

// due returns the resources in trouble whose turn has come, and forgets those that have long been quiet.
func (ts troubles) due(now time.Time) (ids []string) {
	for id, t := range ts {
		if now.Sub(t.NextTry) > 2*ContestWindow {
			delete(ts, id)
		} else if (t.Contested || t.Error != "") && !now.Before(t.NextTry) {
			ids = append(ids, id)
		}
	}
	return ids
}

// publish tells keelson status of the troubles, if they have changed.
func (w *watcher) publish() error {
	list := []store.Trouble{}
	for _, t := range w.troubles {
		if t.Contested || t.Error != "" {
			list = append(list, t.Trouble)
		}
	}
	slices.SortFunc(list, func(a, b store.Trouble) int { return cmp.Compare(a.ID, b.ID) })
	if slices.Equal(list, w.published) {
		return nil
	}
	w.published = list
	return w.session.Store.SetTroubles(list)
}
