//go:build linux

package engine

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/host"
)

// repair converges a scope. A resource whose repair fails is set aside, and the rest tried again.
func (w *watcher) repair(ctx context.Context, sc scope) error {
	for {
		t := w.session.begin(w.request)
		t.leave = w.troubles.waiting(time.Now())
		var last *round
		err := t.run(ctx, func() (*round, error) {
			last = w.look(ctx, t, &sc, last)
			return last, nil
		})
		if err == nil {
			w.settle(ctx, t, sc, last)
			return nil
		}
		problem, named := errors.AsType[*Problem](err)
		switch {
		case !sc.everything:
			sc.everything = true // What was wanted may be out of date: a directory is gone, say.
		case !named || t.leave[problem.ID]:
			for _, s := range last.steps {
				if s.runs {
					w.troubles.failed(s.id, err, time.Now())
				}
			}
			return err
		default:
			w.troubles.failed(problem.ID, problem.err, time.Now())
			w.say(problem.ID, problem.Message)
		}
	}
}

// look plans one round of a repair, and works out again only what the events may have changed.
func (w *watcher) look(ctx context.Context, t *transaction, sc *scope, before *round) *round {
	if before != nil && slices.ContainsFunc(before.steps, func(s *step) bool { return s.later != "" || s.runs && s.swaps() && w.reachesUnder(s) }) {
		sc.everything = true
	}
	if sc.everything {
		w.wants, w.nextSweep = t.expandAll(ctx), time.Now().Add(SweepInterval)
		w.rewatch()
		return t.plan(ctx, w.wants, nil)
	}
	if sc.events&EventMounts != 0 {
		w.wants.mounts = t.probes.Mounts()
	}
	if before == nil {
		sc.ids = append(sc.ids, w.refresh(ctx, t, sc.events)...)
		// A path is never repaired without a look at the mount that should be under it.
		for _, id := range sc.ids {
			if record := t.record(id); record != nil && record.On != "" {
				sc.ids = append(sc.ids, w.covers()...)
				break
			}
		}
	}
	return t.plan(ctx, w.wants, append([]string{}, sc.ids...))
}

// reachesUnder reports whether anything is wanted on a mount. New matches of a glob are found by polling.
func (w *watcher) reachesUnder(cover *step) bool {
	for id, t := range w.wants.targets {
		if id != cover.id && (host.Within(t.Key, cover.Key) || host.Within(t.Uses, cover.Key)) {
			return true
		}
	}
	return false
}

// refresh expands again the kinds that listen for some events, and returns their resources, old and new.
func (w *watcher) refresh(ctx context.Context, t *transaction, events Event) (ids []string) {
	var heard, stale []Kind
	for _, kind := range t.kinds {
		witnessed, own := events&EventPoll != 0 && w.witnessed(kind), kind.Events()&events
		if witnessed || own != 0 {
			heard = append(heard, kind)
		}
		if witnessed || own != 0 && (own != EventPoll || !w.wants.byKind[kind.Name()].steady) {
			stale = append(stale, kind)
		}
	}
	old, changed := maps.Clone(w.wants.byKind), false
	t.expand(ctx, w.wants, stale)
	for _, kind := range heard {
		was, now := old[kind.Name()], w.wants.byKind[kind.Name()]
		wants, same := now.wants, was == now || reflect.DeepEqual(was.wants, now.wants)
		if !same {
			wants, changed = slices.Concat(was.wants, wants), true
		}
		for i := range wants {
			// Paths have events of their own, so they need a look only when the wants are new.
			if !same || t.drivers[wants[i].Driver].Layout() != InTree {
				ids = append(ids, wants[i].id())
			}
		}
	}
	if changed {
		w.wants.merge(t.kinds)
		w.rewatch()
	}
	return ids
}

// witnessed reports whether a kind's witnesses have changed since it was last asked.
func (w *watcher) witnessed(kind Kind) bool {
	stamp, last := host.Stamp(w.wants.byKind[kind.Name()].witnesses...), w.stamps[kind.Name()]
	w.stamps[kind.Name()] = stamp
	return stamp != last
}

func (w *watcher) covers() (ids []string) {
	for name, d := range w.session.drivers {
		for i := 0; d.Layout() == Covering && i < len(w.wants.byKind[name].wants); i++ {
			if want := &w.wants.byKind[name].wants[i]; want.Driver == name {
				ids = append(ids, want.id())
			}
		}
	}
	return ids
}

// settle takes note of a repair that went through.
func (w *watcher) settle(ctx context.Context, t *transaction, sc scope, last *round) {
	now := time.Now()
	if len(t.result.Changes) > 0 {
		w.observer.Repaired(&t.result)
	}
	for _, change := range t.result.Changes {
		// A first setting is no repair, and a boot file may change because its links did.
		if s := change.step; s.Record != nil && s.Record.Gone == 0 && (change.Purpose == "" || sc.events == 0) && w.troubles.repaired(change.ID, now) {
			w.say(change.ID, "contested: another program keeps changing it, so it is repaired ever more rarely")
		}
	}
	looked := map[string]bool{}
	for _, s := range last.steps {
		if looked[s.id] = true; !s.held && w.troubles.clean(s.id, now) {
			delete(w.said, s.id)
		}
	}
	w.blocked = slices.DeleteFunc(w.blocked, func(id string) bool { return sc.everything || looked[id] })
	for _, problem := range last.problems {
		if w.say(problem.ID, problem.Message); looked[problem.ID] && !slices.Contains(w.blocked, problem.ID) {
			w.blocked = append(w.blocked, problem.ID)
		}
	}
	for _, drift := range last.awaiting {
		if t.State.Last.ID != w.lastID {
			delete(w.said, drift.ID) // An agent may have repaired it meanwhile.
		}
		w.say(drift.ID, "its repair needs a "+string(drift.OnChange.Disruption())+", which is the cluster's to admit")
	}
	if sc.everything || last.awaiting != nil {
		w.lastID = t.State.Last.ID
	}
	w.reportDrift(ctx, last)
}

// reportDrift looks again at the resources that the repair had to leave alone.
func (w *watcher) reportDrift(ctx context.Context, last *round) {
	if !slices.ContainsFunc(w.request.Desired.Configs, func(c *config.Config) bool { return c.Spec.Drift == v1.DriftReport }) {
		return
	}
	ids := w.covers()
	for _, s := range last.steps {
		if s.Record != nil && len(s.Record.Reported) > 0 {
			ids = append(ids, s.id)
		}
	}
	var drift Result
	for _, s := range w.session.begin(Request{Desired: w.request.Desired}).plan(ctx, w.wants, append([]string{}, ids...)).steps {
		key := "drift " + s.id
		if drift.Changes = nil; s.runs {
			drift.add(s)
		}
		if len(drift.Changes) == 0 {
			delete(w.said, key)
		} else if w.said[key] == "" {
			w.said[key] = "drifted"
			w.observer.Drifted(drift.Changes[0])
		}
	}
}
