package fleet

import (
	"context"
	"fmt"

	v1 "keelson.dev/keelson/api/v1"
)

// UndoRequest says where an undo goes. With neither field, that is the last proven version before the present target.
type UndoRequest struct {
	// To is a version's number, or 0 to take the config off the nodes.
	To *int64
	// Cancel goes back to the newest version.
	Cancel bool
}

// Undone is the outcome of an undo.
type Undone struct {
	Config string `json:"config"`
	// From is the target as it was, and To as it is now. 0 is off the nodes.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Removes says that nodes end up without the config.
	Removes bool `json:"removes"`
	// InForce says that an undo now stands in place of the newest version.
	InForce bool `json:"inForce"`
	// Secrets names those whose values have changed since that version. The old ones are not kept.
	Secrets []string `json:"secrets"`
	// Held says what keeps the undo from going on.
	Held string `json:"held,omitempty"`
}

// Undo puts an earlier version in place of a config until that is next edited, or ends an undo.
func (c *Client) Undo(ctx context.Context, name string, request UndoRequest) (*Undone, error) {
	// The controller leaves a rollout alone whose undo it cannot carry out, and cancelling is the way out of that.
	cluster, err := c.await(ctx, []string{name}, func(cluster *Cluster, name string) bool {
		return cluster.upToDate(name) || request.Cancel && cluster.rollouts[name] != nil
	})
	if err != nil {
		return nil, err
	}
	rollout := cluster.rollouts[name]
	status := &rollout.Status
	to, err := request.target(name, status)
	if err != nil {
		return nil, err
	}
	newest := status.Newest()
	result := &Undone{Config: name, From: newest.Number, To: to, InForce: to != newest.Number, Secrets: []string{}, Held: cluster.heldBy(name)}
	if undo := rollout.Undoing(); undo != nil {
		result.From = undo.To
	}
	if result.Removes = or(status.Version(to)).Revision == ""; !result.InForce {
		if rollout.Spec.Undo == nil {
			return result, nil
		}
		// The undo's approval must not pass to the version that was undone.
		return result, c.order(ctx, rollout, map[string]any{"undo": nil, "approved": nil})
	}
	then, err := c.content(ctx, name, status.Version(to))
	if err != nil {
		return nil, err
	}
	// The newest version is read only for its marks, so its loss must not stop the undo.
	if now, err := c.content(ctx, name, newest); err == nil {
		result.Secrets = changedSecrets(then, now)
	}
	// A merge would keep an earlier undo's to if this one's 0 were left out.
	return result, c.order(ctx, rollout, map[string]any{"undo": map[string]int64{"from": newest.Number, "to": to}})
}

func (r UndoRequest) target(name string, status *v1.NodeRolloutStatus) (int64, error) {
	switch proven := status.Proven(status.Target); {
	case len(status.History) == 0:
		return 0, noVersion(name, 0, nil)
	case r.Cancel:
		return status.Newest().Number, nil
	case r.To != nil && *r.To != 0 && status.Version(*r.To) == nil:
		return 0, noVersion(name, *r.To, status.History)
	case r.To != nil:
		return *r.To, nil
	case status.Target == 0:
		return 0, fmt.Errorf("%s is undone all the way already: --cancel brings back version %d", name, status.Newest().Number)
	case proven != nil:
		return proven.Number, nil
	case status.Target > 1:
		return 0, fmt.Errorf("%s has no proven version before %d in its history: pick one with --to, or take the config off the nodes with --to 0", name, status.Target)
	}
	return 0, nil
}
