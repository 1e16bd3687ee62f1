//go:build linux

package engine

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/health"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/store"
)

// Env is what a kind sees while it expands its items, and where it puts the result.
type Env struct {
	Desired  *config.Desired
	Paths    *host.Paths
	Accounts *host.Accounts
	// StateDir is resolved. No item may reach into it or hide it.
	StateDir string
	// Record returns what is remembered of a resource, or nil.
	Record func(id string) *store.Record
	// Records yields all that is remembered.
	Records iter.Seq2[string, *store.Record]

	out *kindOutput
}

type kindOutput struct {
	wants    []Want
	problems []*Problem
	notes    []Note
	checks   []health.Check
	// witnesses are paths that change when the items may have drifted.
	witnesses []string
	steady    bool
}

// Want adds a want.
func (e *Env) Want(w Want) { e.out.wants = append(e.out.wants, w) }

// Check adds what must pass before a change is committed.
func (e *Env) Check(item *config.Item, check health.Check) {
	check.Name, check.Config = item.ID(), item.Config.Name
	e.out.checks = append(e.out.checks, check)
}

// Witness names paths that change whenever the items may have drifted. A watch polls them, which spares a kind
// whose look is costly from EventPoll.
func (e *Env) Witness(paths ...string) { e.out.witnesses = append(e.out.witnesses, paths...) }

// Steady says that only the kind's other events can change what it wants. A poll then looks at the resources with no Expand.
func (e *Env) Steady() { e.out.steady = true }

// Fail says that an item cannot be applied to this host. What it manages stays as it is. After host.ErrLacking it is
// expanded again, if a change of the same transaction Creates things.
func (e *Env) Fail(item *config.Item, err error) {
	e.out.problems = append(e.out.problems, newProblem(item.ID(), item, err))
}

// Warnf tells the user something about an item.
func (e *Env) Warnf(item *config.Item, format string, args ...any) {
	e.out.notes = append(e.out.notes, Note{ID: item.ID(), Text: fmt.Sprintf(format, args...), warning: true})
}

// Waitf says that an item has nothing to apply to yet.
func (e *Env) Waitf(item *config.Item, format string, args ...any) {
	e.out.notes = append(e.out.notes, Note{ID: item.ID(), Text: fmt.Sprintf(format, args...), Waiting: true})
}

// Saved reports whether the original of a field is known.
func Saved(record *store.Record, field string) bool {
	return record != nil && slices.Contains(Split(record.Saved), field)
}

// Steward picks the item that answers for a resource which serves several: one that is repaired, if
// there is such an item.
func Steward(items []*config.Item) *config.Item {
	return items[max(0, slices.IndexFunc(items, func(i *config.Item) bool { return !reportOnly(i) }))]
}

func reportOnly(item *config.Item) bool { return item.Config.Spec.Drift == v1.DriftReport }

// target is the merged wants for one resource.
type target struct {
	*Want
	// owners holds the want that won each field, where there is more than one want.
	owners   map[string]*Want
	conflict error
}

func (t *target) owner(field string) *Want { return cmp.Or(t.owners[field], t.Want) }

// expansion is what all items want of the host.
type expansion struct {
	desired *config.Desired
	byKind  map[string]*kindOutput
	targets map[string]*target
	mounts  *host.Mounts
}

func (t *transaction) expandAll(ctx context.Context) *expansion {
	x := &expansion{desired: t.Desired, byKind: map[string]*kindOutput{}, mounts: t.probes.Mounts()}
	t.expand(ctx, x, t.kinds)
	x.merge(t.kinds)
	return x
}

// expand works out again what the given kinds want.
func (t *transaction) expand(ctx context.Context, x *expansion, kinds []Kind) {
	if len(kinds) == 0 {
		return
	}
	env := Env{Desired: x.desired, Paths: &host.Paths{Mounts: x.mounts}, Accounts: new(host.Accounts), Record: t.record, Records: t.records()}
	env.StateDir, _ = env.Paths.Whole(t.Store.Dir)
	for _, kind := range kinds {
		items := x.desired.Items[kind.Name()]
		env.out = &kindOutput{wants: make([]Want, 0, len(items))}
		if len(items) > 0 {
			kind.Expand(ctx, &env, items)
		}
		x.byKind[kind.Name()] = env.out
	}
}

// merge gathers the wants by resource.
func (x *expansion) merge(kinds []Kind) {
	total := 0
	for _, out := range x.byKind {
		total += len(out.wants)
	}
	x.targets = make(map[string]*target, total)
	targets, shared := make([]target, 0, total), map[string][]*Want{}
	for _, kind := range kinds {
		wants := x.byKind[kind.Name()].wants
		for i := range wants {
			id := wants[i].id()
			if first := x.targets[id]; first == nil {
				targets = append(targets, target{Want: &wants[i]})
				x.targets[id] = &targets[len(targets)-1]
			} else if shared[id] == nil {
				shared[id] = []*Want{first.Want, &wants[i]}
			} else {
				shared[id] = append(shared[id], &wants[i])
			}
		}
	}
	for id, wants := range shared {
		x.targets[id] = mergeWants(wants)
	}
}

func (w *Want) id() string { return w.Driver + ":" + w.Key }

// Precedence is positive where a wins over b.
func Precedence(a, b *Want) int {
	return cmp.Or(a.Item.Config.Rank.Compare(b.Item.Config.Rank), cmp.Compare(a.Specificity, b.Specificity))
}

// declared reports whether the user asked for this very resource.
func (w *Want) declared() bool { return w.Purpose == "" && len(w.Set) > 0 }

func mergeWants(wants []*Want) *target {
	// A glob that takes in a secret by the way must not decide who can read it.
	if slices.ContainsFunc(wants, func(w *Want) bool { return w.Secret }) {
		wants = slices.DeleteFunc(wants, func(w *Want) bool { return !w.Secret && w.Specificity < glob.Specificity("") })
	}
	slices.SortStableFunc(wants, func(a, b *Want) int { return Precedence(b, a) })
	// The resource goes by the item that is about it alone, before any glob that takes it in.
	lead := slices.MaxFunc(wants, func(a, b *Want) int {
		return cmp.Or(compareBool(a.declared(), b.declared()), compareBool(len(a.Set) > 0, len(b.Set) > 0),
			compareBool(a.Item.Kind == a.Driver, b.Item.Kind == b.Driver))
	})
	merged := *lead
	merged.Set, merged.Keep, merged.Restarts = Fields{}, nil, nil
	t := &target{Want: &merged, owners: map[string]*Want{}}
	for _, w := range wants {
		merged.Keep, merged.Restarts = append(merged.Keep, w.Keep...), append(merged.Restarts, w.Restarts...)
		merged.Secret, merged.Pin = merged.Secret || w.Secret, merged.Pin || w.Pin
		merged.Optional = merged.Optional && w.Optional
		for _, field := range slices.Sorted(maps.Keys(w.Set)) {
			switch winner := t.owners[field]; {
			case winner == nil:
				t.owners[field], merged.Set[field] = w, w.Set[field]
			case winner.Set[field] == w.Set[field]:
			case winner.Purpose != "" || w.Purpose != "" || Precedence(winner, w) == 0:
				t.conflict = fmt.Errorf("conflict: %s and %s disagree on its %s: make them agree, or give one a higher priority",
					winner.origin(), w.origin(), field)
			}
		}
	}
	slices.Sort(merged.Keep)
	slices.Sort(merged.Restarts)
	merged.Keep, merged.Restarts = slices.Compact(merged.Keep), slices.Compact(merged.Restarts)
	return t
}

func (w *Want) origin() string {
	if w.Purpose != "" {
		return fmt.Sprintf("the %s of %s in %s", w.Purpose, w.Item.ID(), w.Item.Origin())
	}
	return w.Item.ID() + " in " + w.Item.Origin()
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
