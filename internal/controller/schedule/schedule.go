// Package schedule decides which node gets which change next, and which may be disrupted for it.
//
// It is pure: it reads what is stored in the cluster and says what should be stored next. Each decision
// holds whichever of the last one's writes were made, as long as a rollout's status is written before its nodes.
package schedule

import (
	"cmp"
	"maps"
	"slices"
	"time"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// answerTimeout is how long an agent may leave a new spec unanswered before it counts as silent.
const answerTimeout = time.Minute

// Fleet is what one decision sees. Decide fills in the results.
type Fleet struct {
	Now time.Time
	// Leading is since when this controller has reached the API server without a break.
	Leading time.Time
	// Pause says why everything is paused, and is empty if it is not.
	Pause string
	// RemovalDelay is how long a host waits before it removes a config.
	RemovalDelay time.Duration
	Nodes        []*Node
	Rollouts     []*Rollout

	// Again is when the next wait ends, or zero.
	Again time.Time

	pools map[*config.Policy]*pool
	// changing are the control-plane nodes that are being changed, and away those that are unavailable.
	changing, away []*Node
}

// Node is one node.
type Node struct {
	Name, Zone string
	Policy     *config.Policy
	// Hold says why its policy cannot be followed, and is empty if it can.
	Hold string

	ControlPlane, Joining bool
	// Down says that it is not Ready, and ReadyChanged when that last changed.
	Down         bool
	ReadyChanged time.Time
	// Cordoned is by anyone, Keelson included.
	Cordoned bool
	// AgentDown says that its agent's pod is not ready.
	AgentDown bool
	// Steady is since when its phase and readiness are known to have been as they are.
	Steady time.Time

	// State is empty, and not nil, for a node that has none.
	State *v1.NodeState
	// Slots are for the configs that are not settled on the node.
	Slots []*Slot
	// After holds, for a slot, those that take over items from it or share a new value with it, and so must not come later.
	After map[*Slot][]*Slot
	// Finding is what came of the last decision's Task.
	Finding Finding

	// Spec is the state's, with the turns and the maintenance as they should be next.
	Spec v1.NodeStateSpec
	Task Task

	pool *pool
	// holder says that it took its place in the budget in this decision, or had one.
	holder bool
	// ownTurns says that the spec's turns are a copy, which may be changed.
	ownTurns bool
}

// Slot is one config on one node. A decision may have hundreds of thousands, so it is kept small.
type Slot struct {
	Rollout *Rollout
	// AtTarget and AtProven say which version the node's spec has, where having none may be one. Kept
	// says that the spec leaves the host whatever it has.
	AtTarget, AtProven, Kept bool
	// Applied says that the host has what the spec has.
	Applied bool
	// TargetPicks and ProvenPicks say whether those versions are for this node.
	TargetPicks, ProvenPicks bool
	// Move is the result.
	Move Move
	// Undeliverable says why the target cannot be given to the node, and is empty if it can.
	Undeliverable string

	node *Node
	lane *lane
	// blocked is why its disruption may not start, or nil.
	blocked *wait
}

// Move is what becomes of a slot.
type Move int8

// The moves.
const (
	Stay Move = iota
	// Forward is to the target, and Back to the proven version.
	Forward
	Back
	// Withdraw leaves the host whatever it has.
	Withdraw
)

// Task is work on a node's pods that a decision needs done.
type Task int

// The tasks.
const (
	NoTask Task = iota
	// Drain evicts, Force deletes what is left, and Probe finds out whether a drain could finish.
	Drain
	Force
	Probe
	// Examine looks for pods that have failed since the change.
	Examine
)

// Finding is what came of a task.
type Finding struct {
	Task Task
	// Problem names a pod that is in the way or has failed, and is empty if there is none.
	Problem string
	// Blocked says that a drain does not merely wait for pods to stop.
	Blocked bool
	// Quiet says that kubelet is late in renewing its lease, so the node may be down although it is still Ready.
	Quiet bool
}

// pool is the nodes of one policy.
type pool struct {
	*config.Policy
	nodes int
	// unavailable is what counts against the budget, and disrupted is one that is in maintenance.
	unavailable []*Node
	disrupted   *Node
	open        bool
	until       time.Time
}

// Decide makes one decision.
func (f *Fleet) Decide() {
	f.survey()
	for _, r := range f.Rollouts {
		f.reopen(r)
		f.findFailures(r)
	}
	for _, n := range f.Nodes {
		f.gate(n)
	}
	for _, r := range f.Rollouts {
		f.countLanes(r)
	}
	var turns SharedTurns
	for _, n := range f.Nodes {
		if f.move(n); n.ownTurns {
			n.Spec.Turns, n.ownTurns = turns.Of(n.Spec.Turns), false
		}
	}
	for _, n := range f.Nodes {
		f.maintain(n)
	}
	for _, r := range f.Rollouts {
		f.widen(r)
	}
	for _, r := range f.Rollouts {
		f.conclude(r)
	}
}

// survey puts the nodes in the order in which changes reach them, and counts what is unavailable.
func (f *Fleet) survey() {
	last := func(n *Node) (rank int) {
		if n.ControlPlane {
			rank += 2
		}
		if phase := n.State.Status.Phase; phase == v1.PhaseWaiting || phase == v1.PhaseFailed {
			rank++
		}
		return rank
	}
	slices.SortFunc(f.Nodes, func(a, b *Node) int {
		return cmp.Or(last(a)-last(b), cmp.Compare(a.Zone, b.Zone), cmp.Compare(a.Name, b.Name))
	})
	f.pools = map[*config.Policy]*pool{}
	for _, n := range f.Nodes {
		if n.pool = f.pools[n.Policy]; n.pool == nil {
			n.pool = &pool{Policy: n.Policy}
			n.pool.open, n.pool.until = n.Policy.Windows.At(f.Now)
			f.pools[n.Policy] = n.pool
		}
		if n.Spec = n.State.Spec; !n.Joining {
			n.pool.nodes++
		}
		f.Unanswered(n) // It asks for a decision at the time when the agent would count as silent.
		if n.Unavailable() {
			f.countAway(n)
		}
		if n.Spec.Maintenance != nil {
			f.hold(n)
		}
		if n.ControlPlane && (n.busy() || n.admitted() || f.taking(n)) {
			f.changing = append(f.changing, n)
		}
		for _, s := range n.Slots {
			s.node, s.Rollout.slots = n, append(s.Rollout.slots, s)
		}
	}
}

// Unavailable reports whether the node is down, cordoned or in maintenance.
func (n *Node) Unavailable() bool { return n.Down || n.Cordoned || n.State.Spec.Maintenance != nil }

func (f *Fleet) countAway(n *Node) {
	if !n.Joining {
		n.pool.unavailable = append(n.pool.unavailable, n)
	}
	if n.ControlPlane {
		f.away = append(f.away, n)
	}
}

func (f *Fleet) hold(n *Node) {
	if n.holder = true; !n.Joining {
		n.pool.disrupted = n
	}
}

// taking reports whether a node may yet act on a change that it was given, with no further word.
// A removal that has outlasted its delay waits for another config.
func (f *Fleet) taking(n *Node) bool {
	return slices.ContainsFunc(n.Slots, func(s *Slot) bool {
		if s.Applied || s.Kept || !s.AtTarget && !s.AtProven || n.failed(s) || f.absent(n) != "" {
			return false
		}
		held := slices.Contains(n.State.Status.Removing, s.Rollout.Name) && f.passed(n.Steady.Add(f.RemovalDelay+answerTimeout))
		return !n.planned() || n.need(s) == nil && !held
	})
}

func (n *Node) busy() bool { return n.State.Status.Busy() }

// current reports whether the agent has answered the spec.
func (n *Node) current() bool {
	return n.State.Generation > 0 && n.State.Status.ObservedGeneration == n.State.Generation
}

// planned reports whether what the agent says that it needs is about this very spec.
func (n *Node) planned() bool {
	return n.current() && !n.busy() && n.State.Status.Phase != v1.PhaseWaiting
}

func (n *Node) admitted() bool {
	return n.Spec.Maintenance != nil && len(n.Spec.Maintenance.Admitted) > 0
}

// says returns the agent's word on the spec.
func (n *Node) says() string { return n.State.Status.Current(n.State.Generation).Message }

// Unanswered reports whether the agent has left its spec unanswered for too long.
func (f *Fleet) Unanswered(n *Node) bool {
	since := n.State.Spec.Since
	return !n.current() && !n.busy() && (since == nil || f.passed(since.Add(answerTimeout)))
}

// absent says why a node can take no change now, and is empty if it can. Such a node holds up no wave.
func (f *Fleet) absent(n *Node) string {
	switch {
	case n.busy():
	case n.Down:
		return n.Name + ", which is not Ready"
	case n.State.Status.BootID == "":
		return n.Name + ", whose agent has not reported"
	case f.Unanswered(n), n.AgentDown && f.passed(n.Steady.Add(answerTimeout)): // After a reboot the pod's status lags.
		return n.Name + ", whose agent is silent"
	case n.State.Status.Phase == v1.PhasePaused, n.State.Status.Phase == v1.PhaseWaiting && f.passed(n.Steady.Add(answerTimeout)):
		return n.Name + ": " + n.State.Status.Current(n.State.Status.ObservedGeneration).Message
	}
	return ""
}

func (n *Node) need(s *Slot) *v1.Need {
	needs := n.State.Status.Needs
	if i := slices.IndexFunc(needs, func(need v1.Need) bool { return need.Config == s.Rollout.Name }); i >= 0 {
		return &needs[i]
	}
	return nil
}

// failed reports whether the agent has given up on the slot's version. A failure that names no config is that of all.
func (n *Node) failed(s *Slot) bool {
	status := &n.State.Status
	return !s.Applied && !s.Kept && status.Current(n.State.Generation).Type == v1.Stalled &&
		(len(status.FailedConfigs) == 0 || slices.Contains(status.FailedConfigs, s.Rollout.Name))
}

// turn returns the wave in which the slot was given its target in this round, or 0.
func (s *Slot) turn() int64 {
	if turn := s.node.Spec.Turns[s.Rollout.Name]; turn >= s.Rollout.Status.Round && (s.AtTarget && s.Move == Stay || s.Move == Forward) {
		return turn
	}
	return 0
}

func (s *Slot) setTurn(turn int64) {
	n := s.node
	if !n.ownTurns {
		n.Spec.Turns, n.ownTurns = maps.Collect(maps.All(n.Spec.Turns)), true
	}
	n.Spec.Turns[s.Rollout.Name] = turn
}

// passed reports whether a time has come, and if not, asks for a decision then.
func (f *Fleet) passed(when time.Time) bool {
	if when.After(f.Now) && (f.Again.IsZero() || when.Before(f.Again)) {
		f.Again = when
	}
	return !when.After(f.Now)
}
