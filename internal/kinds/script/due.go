//go:build linux

package script

import (
	"context"
	"errors"
	"slices"
	"time"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

var _ engine.Recurring = Kind{}

// due reports whether a script is to run again, given that none is running.
func (d *definition) due(l *ledger, boot string, now time.Time) bool {
	if l == nil {
		return d.Spec.AtBoot || d.Spec.Interval > 0
	}
	wait := d.Spec.Interval
	if l.failed() && d.Spec.RetryInterval > 0 {
		wait = d.Spec.RetryInterval
	}
	// A clock that was set back must not put the next run off.
	return d.Spec.AtBoot && l.Boot != boot || wait > 0 && (now.Sub(l.Began) >= wait || now.Before(l.Began))
}

// halts is for a failure outside a transaction. One inside has been rolled back, and is of another version.
func (d *definition) halts(l *ledger) bool {
	return l != nil && l.Last.Error != "" && !d.Spec.Continue && d.Spec.recurs() && l.Version == d.Spec.version()
}

// eachDue calls a function for each script that is due, in order, until that returns false.
func (f Folder) eachDue(bootOnly bool, do func(name string, d *definition) bool) {
	halted, boot := map[string]bool{}, host.BootID()
	for _, name := range f.names() {
		d, _ := f.definition(name) // The plan reports what cannot be read.
		if d == nil || halted[d.Config] || !d.Spec.recurs() || bootOnly && !d.Spec.AtBoot {
			continue
		}
		l, err := f.ledger(name)
		if err == nil && d.due(l, boot, time.Now()) {
			if !do(name, d) {
				return
			}
			l, _ = f.ledger(name)
		}
		halted[d.Config] = d.halts(l)
	}
}

// anyDue is false while a script runs.
func (f Folder) anyDue(ctx context.Context) (due bool) {
	f.eachDue(false, func(string, *definition) bool { due = true; return false })
	if !due {
		return false
	}
	lock, _ := f.lock(ctx, false)
	defer lock.Close()
	// The boot's own unit runs its scripts when the network is up.
	return lock != nil && !slices.Contains([]string{"initializing", "starting", "stopping"}, host.SystemState(ctx))
}

// Recur implements engine.Recurring.
func (Kind) Recur(ctx context.Context, stateDir string, items []*config.Item) error {
	f := Folder{stateDir}
	if !slices.ContainsFunc(items, func(item *config.Item) bool { return item.Spec.(*Spec).recurs() }) || !f.anyDue(ctx) {
		return nil
	}
	cmd, _ := f.supervisor(context.WithoutCancel(ctx), "due")
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

// RunDue runs the scripts that are due, and waits for them. Statuses says how they ended.
func (f Folder) RunDue(ctx context.Context) error {
	if !f.anyDue(ctx) {
		return nil
	}
	return f.delegate(ctx, "due")
}

func (f Folder) runDue(ctx context.Context, bootOnly bool) (err error) {
	f.eachDue(bootOnly, func(name string, d *definition) bool {
		err = errors.Join(f.run(ctx, name, &d.Spec, "run"), ctx.Err())
		return err == nil
	})
	return err
}
