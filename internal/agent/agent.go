//go:build linux

// Package agent keeps one node at the revision that its NodeState names, with the engine that the
// command line uses. Repairs depend on the state folder alone, and go on while the cluster is away.
package agent

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/seal"
)

// How often an agent looks at its own state, with something under way and with nothing.
const (
	lookBusy = time.Second
	lookIdle = 5 * time.Second
)

// Agent is the agent of one node.
type Agent struct {
	Client *Client
	// NewEngine returns an engine for the host. Applies and repairs each have one, and share its lock.
	NewEngine func() *engine.Engine
	Log       *slog.Logger

	engine          *engine.Engine
	private, public []byte

	attempt attempt
	// removal is the config that is the next to go, if any is waiting to.
	removal *config.AssignedConfig
	// needs is what the last attempt left for lack of admission, and drift what the last survey found so.
	needs, drift []v1.Need
	// changed sums up the transactions that the cluster has not been told of.
	changed *v1.ApplyStatus
	// status is what the cluster should be told.
	status v1.NodeStateStatus
	uid    types.UID

	// stale says that a repair or drift has been seen since the host was last surveyed.
	stale    atomic.Bool
	repairs  atomic.Int64
	surveyed time.Time
	// alarm wakes the agent when the cluster has not.
	alarm *time.Timer
	// halting lists the scripts that have failed outside a transaction, as of a stamp of their folder.
	halting      []v1.ItemStatus
	scriptsStamp string
}

// Run works until the context ends. It finishes the changes that it is making, and leaves their trial to the next agent.
func (a *Agent) Run(ctx context.Context) (err error) {
	a.engine = a.NewEngine()
	if a.private, err = a.engine.Store.Key(a.Client.node, seal.NewKey); err == nil {
		a.public, err = seal.PublicKey(a.private)
	}
	if err != nil {
		return fmt.Errorf("read this host's key: %w", err)
	}
	a.alarm = time.NewTimer(lookBusy)
	var repairing sync.WaitGroup
	defer repairing.Wait()
	repairing.Go(func() { a.keepRepairing(ctx) })

	wake, latest := a.Client.Watch(ctx)
	// A trial that the last agent left goes on whether or not the cluster can be reached.
	if err := a.prove(ctx, nil); err != nil && ctx.Err() == nil {
		a.Log.Warn("the change that was on trial is not committed", "cause", err)
	}
	for memory := new(footprint); ; a.setAlarm() {
		select {
		case <-ctx.Done():
			return nil
		case <-wake:
		case <-a.alarm.C:
			memory.shrink()
		}
		// With no NodeState there is no order, and the host stays as it is.
		if state := latest(); state != nil {
			a.sync(ctx, state)
		}
	}
}

// setAlarm looks at stale last, so that it cannot put off the alarm that unsettle has set.
func (a *Agent) setAlarm() {
	if a.alarm.Reset(lookIdle); a.status.Phase != v1.PhaseApplied || a.stale.Load() {
		a.alarm.Reset(lookBusy)
	}
}

// unsettle asks for a survey. The delay lets a burst of repairs come to one survey and one report.
func (a *Agent) unsettle() {
	if !a.stale.Swap(true) {
		a.alarm.Reset(lookBusy)
	}
}

func (a *Agent) sync(ctx context.Context, state *v1.NodeState) {
	if state.UID != a.uid {
		a.uid, a.attempt, a.status, a.scriptsStamp = state.UID, attempt{}, *state.Status.DeepCopy(), ""
	}
	if now := a.engine.Now(); a.attempt.due(state, now) || a.removalDue(now) {
		a.try(ctx, state)
	}
	if ctx.Err() != nil {
		return
	}
	if trial, _ := a.engine.Store.Trial(); trial.Over() || trial.Manual {
		a.deriveStatus(ctx, state)
	} else if !a.status.Busy() {
		return
	} else if a.attempt.err != nil {
		// To give a host that is on trial another phase would give up its place in the budget.
		a.status.Mark(state.Generation, v1.Reconciling, string(a.status.Phase), a.attempt.err.Error(), metav1.NewTime(a.engine.Now()))
	}
	if err := a.Client.Tell(ctx, state, &a.status); err != nil && ctx.Err() == nil {
		a.Log.Warn("cannot report to the cluster", "error", err)
		_ = host.Sleep(ctx, 3*time.Second)
	}
}

func (a *Agent) announce(ctx context.Context, state *v1.NodeState, phase v1.Phase, message string) error {
	status := a.status.DeepCopy()
	status.Phase, status.PublicKey, status.BootID = phase, a.public, host.BootID()
	status.Mark(state.Generation, v1.Reconciling, string(phase), message, metav1.NewTime(a.engine.Now()))
	if err := a.Client.Announce(ctx, state, status); err != nil {
		return waitError{fmt.Errorf("tell the cluster of the change: %w", err)}
	}
	a.status = *status
	return nil
}

// removalDue is false after an attempt that applied nothing, which is repeated at its own pace.
func (a *Agent) removalDue(now time.Time) bool {
	applied := a.attempt.err == nil || len(a.status.FailedConfigs) > 0
	return applied && a.removal != nil && !a.removal.Claimed && !now.Before(a.removal.RemoveAt)
}

// keepRepairing watches the host. If a keelson watch is running there already, that does the repairs.
func (a *Agent) keepRepairing(ctx context.Context) {
	for said := ""; ctx.Err() == nil; _ = host.Sleep(ctx, 5*time.Second) {
		if err := a.NewEngine().Watch(ctx, observer{a}); err != nil && err.Error() != said {
			said = err.Error()
			a.Log.Warn("not watching for drift", "error", err)
		}
	}
}

// observer logs what the watch does, by id only.
type observer struct{ *Agent }

func (observer) Watching(int, int) {}

func (o observer) Repaired(result *engine.Result) {
	for _, change := range result.Changes {
		o.Log.Info("repaired", "id", change.ID)
	}
	o.repairs.Add(int64(len(result.Changes)))
	o.unsettle()
}

func (o observer) Drifted(change *engine.Planned) {
	o.Log.Info("drifted, and only reported", "id", change.ID)
	o.unsettle()
}

func (o observer) Trouble(id, message string) {
	o.Log.Warn("cannot repair", "id", id, "cause", message)
	o.unsettle()
}
