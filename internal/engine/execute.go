//go:build linux

package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/store"
)

// execute journals a round, applies it and notes its records.
func (t *transaction) execute(ctx context.Context, r *round) error {
	batches, undo, err := t.prepare(r)
	if err == nil && len(batches) > 0 {
		err = t.start(ctx, r)
	}
	if err == nil && len(undo.Undo)+len(undo.Copies) > 0 {
		err = t.log(undo)
	}
	if err == nil && len(batches) > 0 {
		t.refresh, err = t.notify(ctx, t.refresh, r.now)
	}
	for _, batch := range batches {
		if err == nil {
			err = context.Cause(ctx)
		}
		if err == nil {
			t.Progress(doing(batch))
			err = applyBatch(ctx, batch)
		}
	}
	if err != nil {
		return err
	}
	var links host.Links
	defer links.Close()
	for _, s := range r.steps {
		if s.held || s.later != "" {
			continue
		}
		if change := [2]string{s.id, s.managed}; !s.runs {
			t.result.add(s)
		} else if !t.listed[change] || s.Record == nil {
			t.listed[change] = s.Differs()
			t.result.add(s)
		}
		if s.runs && s.Refresh != nil && s.Differs() {
			t.refresh = append(t.refresh, refresh{s.Stage, s.Refresh})
		}
		if s.runs && s.Starts != "" {
			t.startedUnit(s.Starts)
		}
		// A link that was renamed during the round may have been missed, or taken for another. Its record follows it in the next.
		if next := t.nextRecord(s); next != s.Record && t.renamed(s.id, &links) == s.id {
			t.updates[s.id] = next
		}
	}
	return nil
}

// prepare splits a round into batches for the drivers, and gathers their undo data.
func (t *transaction) prepare(r *round) (batches [][]*step, undo store.Batch, err error) {
	var running []*step
	for _, s := range r.steps {
		if s.Released != "" && s.target == nil && s.From == nil && s.Record.Saved != "" {
			undo.Copies = append(undo.Copies, t.copyOfOriginal(s))
		}
		if !s.runs {
			continue
		}
		running = append(running, s)
		if !s.Differs() {
			continue
		}
		if t.tries[s.id]++; t.tries[s.id] > maxTries {
			return nil, undo, s.problem(s.unsettled())
		}
	}
	for batch := range runs(running, func(a, b *step) bool {
		return a.driver == b.driver && a.depth == b.depth && (a.driver.Layout() == Flat || a.Op == b.Op)
	}) {
		steps := make([]store.Step, len(batch))
		for i, s := range batch {
			steps[i] = store.Step{ID: s.id, Before: s.From, Memo: s.Memo, On: s.on, OneWay: s.OneWay, Secret: s.secret()}
		}
		batches, undo.Undo = append(batches, batch), append(undo.Undo, steps)
	}
	return batches, undo, nil
}

func (t *transaction) copyOfOriginal(s *step) store.Step {
	original := Fields{}
	for _, field := range Split(s.Record.Saved) {
		original[field], _ = t.Store.Original(s.Record, field) // A lost blob has nothing left to keep.
	}
	return store.Step{ID: s.id, Before: original, Secret: s.secret()}
}

func (s *step) unsettled() error {
	var parts []string
	for _, f := range s.describe() {
		parts = append(parts, fmt.Sprintf("%s reads back as %q and not %q", f.Name, f.From, f.To))
	}
	if s.Changes(Content) {
		parts = append(parts, "its content reads back differently")
	}
	hint := "something else may be changing it"
	if s.Hint != "" {
		hint = s.Hint
	}
	return fmt.Errorf("the change does not hold: %s: %s", strings.Join(parts, ", "), hint)
}

func doing(batch []*step) string {
	if len(batch) == 1 {
		return "changing " + batch[0].id
	}
	return fmt.Sprintf("changing %d %ss", len(batch), batch[0].driver.Name())
}

// applyBatch names the resource in whatever error the driver returns.
func applyBatch(ctx context.Context, batch []*step) error {
	changes := make([]*Change, len(batch))
	for i, s := range batch {
		changes[i] = &s.Change
	}
	err := batch[0].driver.Apply(ctx, changes)
	if failure, ok := errors.AsType[*changeError](err); ok && slices.Contains(changes, failure.change) {
		s := batch[slices.Index(changes, failure.change)]
		return s.problem(failure.error)
	}
	return err
}

func (t *transaction) log(batch store.Batch) (err error) {
	if t.journal == nil {
		if t.journal, err = t.Store.Begin(t.State, store.Entry{Time: t.Now().UTC(), Command: t.Command}); err != nil {
			return err
		}
	}
	return t.journal.Append(batch)
}
