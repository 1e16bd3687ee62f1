//go:build linux

package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
)

// round is one look at the host: everything that can be done now, and what has to wait for that.
// A transaction runs rounds until one finds nothing to do, so every change is read back, and what
// lies under a new mount is looked at only once it is there.
type round struct {
	steps    []*step
	problems []*Problem
	notes    []Note
	covers   map[string]*step
	// awaiting is the drift whose repair is past the limit.
	awaiting []*Planned
	// unseen stands for the items that wait for something to be created.
	unseen []*step
	// now is the stage that runs.
	now Stage
}

// plan looks at the given resources, or with nil at all that are wanted or remembered.
func (t *transaction) plan(ctx context.Context, x *expansion, ids []string) *round {
	r := &round{covers: map[string]*step{}}
	failed := map[string]bool{}
	for _, kind := range t.kinds {
		out := x.byKind[kind.Name()]
		r.notes = append(r.notes, out.notes...)
		for _, problem := range out.problems {
			failed[problem.ID] = true
			r.problems = append(r.problems, problem)
		}
	}
	if ids == nil {
		ids = t.allIDs(x)
	} else {
		ids = slices.AppendSeq(ids, maps.Keys(t.updates)) // An earlier round may have given a record a new id.
	}
	ids = append(ids, t.followRenames(ids)...)
	ids = append(ids, t.followMoves(x, ids, failed)...)
	t.gather(r, x, ids)
	r.measure()
	for level := range runs(r.steps, func(a, b *step) bool { return a.depth == b.depth }) {
		for _, s := range level {
			s.held = t.leave[s.id] || s.target == nil && failed[itemOf(s.id, s.Record)]
			r.place(s)
		}
		t.inspect(ctx, x, level)
		for _, s := range level {
			t.checkHolder(s, x)
			r.judge(s, x)
		}
		r.findReaders(ctx, level)
		for _, s := range level {
			t.holdRepair(r, s)
		}
	}
	r.awaitCreators()
	r.awaitHomes()
	r.schedule()
	return r
}

func (t *transaction) allIDs(x *expansion) []string {
	ids := make([]string, 0, len(x.targets))
	for id := range x.targets {
		ids = append(ids, id)
	}
	for id := range t.records() {
		if x.targets[id] == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func (t *transaction) gather(r *round, x *expansion, ids []string) {
	slices.Sort(ids)
	steps := make([]step, len(ids))
	r.steps = make([]*step, 0, len(ids))
	for i, id := range slices.Compact(ids) {
		s := &steps[i]
		name, key, _ := strings.Cut(id, ":")
		s.id, s.Key, s.driver, s.target, s.Record = id, key, t.drivers[name], x.targets[id], t.record(id)
		s.hidden, s.retaken = t.secrets[id], s.Record == nil && t.State.Records[id] != nil
		switch {
		case s.target == nil && s.Record == nil:
		case s.driver == nil:
			r.problems = append(r.problems, newProblem(id, nil, errUnknownKind))
		default:
			r.steps = append(r.steps, s)
			if s.driver.Layout() == Covering {
				r.covers[key] = s
			}
		}
	}
}

func (t *transaction) inspect(ctx context.Context, x *expansion, level []*step) {
	for batch := range runs(level, sameDriver) {
		changes := make([]*Change, 0, len(batch))
		for _, s := range batch {
			if s.held || s.Released != "" {
				continue
			}
			if t.aim(s); s.target != nil && s.target.conflict != nil {
				s.Err = s.target.conflict
			} else if s.Err == nil && s.later == "" && s.driver.Layout() == InTree {
				s.Err = x.mounts.Reach(s.Key)
			}
			if s.Want != nil {
				for name, value := range s.Want.Memo {
					s.Remember(name, value)
				}
			}
			if s.later == "" && s.Err == nil {
				changes = append(changes, &s.Change)
			}
		}
		if len(changes) > 0 {
			batch[0].driver.Inspect(ctx, changes)
		}
	}
}

// judge decides what becomes of a step that its driver has looked at.
func (r *round) judge(s *step, x *expansion) {
	if s.held || s.later != "" && s.Err == nil || r.awaitsSource(s, x) {
		return
	}
	switch {
	case s.Err != nil:
		s.held = true
		r.problems = append(r.problems, s.problem(s.Err))
	case s.Missing == nil:
		s.runs = s.Differs()
		return
	case s.target != nil && !s.target.Optional && len(s.To) > 0:
		s.held = true
		r.problems = append(r.problems, s.problem(s.Missing))
	case s.target != nil && s.target.declared():
		r.notes = append(r.notes, Note{ID: s.id, Text: "optional, and not on this host", Waiting: true})
	}
	if s.driver.Layout() == Covering {
		s.Cover = CoverDown
	}
}

// schedule settles which steps run in this round, and puts them in order: paths are let go from the
// leaves up, and then everything else is set from the roots down.
func (r *round) schedule() {
	r.deferCovers()
	r.deferAncestors()
	changing := map[group]bool{}
	for _, s := range r.steps {
		if s.runs && s.Group != "" {
			changing[group{s.driver, s.Group}] = true
		}
	}
	var leaving []*step
	r.steps = slices.DeleteFunc(r.steps, func(s *step) bool {
		if s.Group != "" && changing[group{s.driver, s.Group}] && !s.held && s.later == "" && s.Missing == nil {
			s.runs = true
			s.pin()
		}
		if s.leavesTree() {
			leaving = append(leaving, s)
			return true
		}
		return false
	})
	slices.Reverse(leaving)
	r.steps = slices.Insert(r.steps, 0, leaving...)
	r.stage()
}

func (s *step) pin() {
	if s.target != nil && s.target.Pin && len(s.To) == 0 {
		for _, field := range s.Keep {
			s.Put(field, s.From[field])
		}
	}
}

func sameDriver(a, b *step) bool { return a.driver == b.driver }

func byDepthAndKind(a, b *step) int {
	return cmp.Or(a.depth-b.depth, a.driver.order-b.driver.order)
}

// runs yields the longest stretches of neighbours that belong together.
func runs(steps []*step, together func(a, b *step) bool) func(yield func([]*step) bool) {
	return func(yield func([]*step) bool) {
		for start, end := 0, 1; start < len(steps); end++ {
			if end == len(steps) || !together(steps[start], steps[end]) {
				if !yield(steps[start:end]) {
					return
				}
				start = end
			}
		}
	}
}
