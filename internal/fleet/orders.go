package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/host"
)

const (
	// catchUp is how long an order waits for the controller to see the last change.
	catchUp = 15 * time.Second
	// attempts limits how often an order is worked out again because the controller wrote meanwhile.
	attempts = 20
)

// Pauses is all that is paused.
type Pauses struct {
	// Fleet is set while everything is.
	Fleet    *Pause   `json:"fleet,omitempty"`
	Configs  []string `json:"configs"`
	Policies []string `json:"policies"`
}

func (c *Cluster) pauses() *Pauses {
	p := &Pauses{Fleet: c.fleetPause(), Configs: []string{}, Policies: []string{}}
	for _, name := range c.rollouts.names() {
		if c.rollouts[name].Spec.Paused {
			p.Configs = append(p.Configs, name)
		}
	}
	for _, name := range c.policies.names() {
		if c.policies[name].Spec.Paused && name != v1.FleetPause {
			p.Policies = append(p.Policies, name)
		}
	}
	return p
}

// await reads the cluster until some configs, or with no name all, are ready for an order.
func (c *Client) await(ctx context.Context, names []string, ready func(*Cluster, string) bool) (*Cluster, error) {
	for deadline := time.Now().Add(catchUp); ; {
		cluster, err := c.read(ctx, "", Configs, Policies)
		if err = cmp.Or(err, cluster.checkNames(names...)); err != nil {
			return nil, err
		}
		awaited := cluster.orAll(names)
		i := slices.IndexFunc(awaited, func(name string) bool {
			_, refused := cluster.refusal(name)
			return !ready(cluster, name) && (!refused || cluster.rollouts[name] != nil)
		})
		if i < 0 {
			return cluster, cluster.checkRollouts(names)
		} else if time.Now().After(deadline) || host.Sleep(ctx, gather) != nil {
			return nil, fmt.Errorf("the controller has not seen the last change of %s in %s: check that it is running", awaited[i], config.Span(catchUp))
		}
	}
}

func (c *Cluster) orAll(names []string) []string {
	if len(names) == 0 {
		return c.configNames()
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (c *Cluster) checkRollouts(names []string) error {
	for _, name := range names {
		if condition, _ := c.refusal(name); c.rollouts[name] == nil {
			return fmt.Errorf("%s has no rollout, because it has never been valid: %s", name, condition.Message)
		}
	}
	return nil
}

var errOvertaken = errors.New("another change or order came first, so this one was not given: look at the status, and try again")

// order writes fields of a rollout's spec, which were worked out from the rollout as it was read. It fails if another
// version or order has come since. Mere progress, which the controller writes all the time, does not stop it.
// A rollout that finishes takes a new id, so an undo's approval is for the id that it has when the order is written.
func (c *Client) order(ctx context.Context, read *v1.NodeRollout, spec map[string]any) error {
	now := read
	for range attempts {
		if spec["undo"] != nil {
			spec["approved"] = now.Status.Change
		}
		err := c.patch(ctx, Rollouts, read.Name, map[string]any{"metadata": map[string]any{"resourceVersion": now.ResourceVersion}, "spec": spec})
		if !apierrors.IsConflict(err) {
			return err
		}
		now = new(v1.NodeRollout)
		if err := c.get(ctx, Rollouts, read.Name, now); err != nil {
			return err
		} else if now.UID != read.UID || now.Generation != read.Generation || now.Status.Newest().Number != read.Status.Newest().Number {
			break
		}
	}
	return fmt.Errorf("%s: %w", read.Name, errOvertaken)
}

// SetPaused pauses or resumes some configs, or with no name the whole fleet. It returns what was paused before, and
// what is afterwards.
func (c *Client) SetPaused(ctx context.Context, names []string, paused bool, reason string) (before, after *Pauses, err error) {
	if len(reason) > v1.MaxMessage {
		return nil, nil, fmt.Errorf("the reason is longer than %d bytes", v1.MaxMessage)
	}
	// A pause is for emergencies, so it waits for the controller only if there is no rollout to write to.
	cluster, err := c.await(ctx, names, func(cluster *Cluster, name string) bool { return len(names) == 0 || cluster.rollouts[name] != nil })
	if err != nil {
		return nil, nil, err
	}
	if len(names) == 0 {
		err = c.setFleetPaused(ctx, paused, cmp.Or(reason, or(cluster.fleetPause()).Reason))
	}
	for _, name := range names {
		spec := map[string]any{"paused": nil, "reason": nil}
		if paused {
			spec = map[string]any{"paused": true, "reason": cmp.Or(reason, cluster.rollouts[name].Spec.Reason)}
		}
		err = errors.Join(err, c.patch(ctx, Rollouts, name, map[string]any{"spec": spec}))
	}
	if err != nil {
		return nil, nil, err
	}
	now, err := c.read(ctx, "", Rollouts, Policies)
	return cluster.pauses(), now.pauses(), err
}

func (c *Client) setFleetPaused(ctx context.Context, paused bool, reason string) error {
	if !paused {
		if err := c.send(ctx, c.rest.Delete().AbsPath(Policies.path(), v1.FleetPause), nil); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	}
	body := encode(map[string]any{
		"apiVersion": v1.APIVersion, "kind": config.KindPolicy, "spec": v1.RolloutPolicySpec{Paused: true},
		"metadata": map[string]any{"name": v1.FleetPause, "annotations": map[string]string{v1.ReasonAnnotation: reason}},
	})
	return c.send(ctx, c.rest.Patch(types.ApplyPatchType).AbsPath(Policies.path(), v1.FleetPause).
		Param("fieldManager", fieldManager).Param("force", "true").Body([]byte(body)), nil)
}

// Approval is a change whose disruption may now start.
type Approval struct {
	Config string `json:"config"`
	// Version is the one that nodes are brought to. It is 0 where the config comes off them.
	Version   int64 `json:"version"`
	Remaining int32 `json:"remaining"`
	// Held says what still keeps the change from going on.
	Held string `json:"held,omitempty"`
}

// Approvals is the outcome of an approval.
type Approvals struct {
	Approved []Approval `json:"approved"`
	// Idle names the configs that were asked for, and have nothing in progress.
	Idle []string `json:"idle"`
}

// Approve approves the present change of some configs, or with no name of all.
func (c *Client) Approve(ctx context.Context, names []string) (*Approvals, error) {
	cluster, err := c.await(ctx, names, (*Cluster).upToDate)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		// Whoever has just applied an invalid edit would otherwise approve the version before it.
		if condition, refused := cluster.refusal(name); refused && condition.Reason != "Conflict" && condition.Reason != "Undeliverable" {
			return nil, fmt.Errorf("%s is not approved, because its last edit is not in force: %s", name, condition.Message)
		}
	}
	result := &Approvals{[]Approval{}, []string{}}
	for _, name := range cluster.orAll(names) {
		rollout := cluster.rollouts[name]
		if rollout == nil || rollout.Status.Remaining == 0 && len(rollout.Status.Waits) == 0 {
			if len(names) > 0 {
				result.Idle = append(result.Idle, name)
			}
			continue
		}
		if err := c.order(ctx, rollout, map[string]any{"approved": rollout.Status.Change}); err != nil {
			return result, err
		}
		approval := Approval{name, rollout.Status.Target, rollout.Status.Remaining, cluster.heldBy(name)}
		if or(rollout.Status.Version(approval.Version)).Revision == "" {
			approval.Version = 0
		}
		if rollout.Status.Halt != nil {
			approval.Held = "it is halted"
		}
		result.Approved = append(result.Approved, approval)
	}
	return result, nil
}

// heldBy says which pause holds a config's changes, and is empty if none does.
func (c *Cluster) heldBy(name string) string {
	switch paused := c.pauses(); {
	case paused.Fleet != nil:
		return "the fleet is paused"
	case slices.Contains(paused.Configs, name):
		return "its rollout is paused"
	case len(paused.Policies) > 0:
		return "the nodes of policy " + strings.Join(paused.Policies, ", ") + " are paused"
	}
	return ""
}
