package fleet

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// values holds the keys of Secrets and ConfigMaps, by config.DocumentID.
type values map[string]map[string][]byte

func (v values) add(more values) {
	for id, keys := range more {
		if v[id] == nil {
			v[id] = map[string][]byte{}
		}
		maps.Copy(v[id], keys)
	}
}

func (r *revision) values() values {
	all := values{}
	for name, encoded := range r.Spec.ConfigMaps {
		all[config.DocumentID(config.KindConfigMap, name)] = decodeKeys(encoded)
	}
	return all
}

func decodeKeys(encoded map[string]string) map[string][]byte {
	keys := map[string][]byte{}
	for key, text := range encoded {
		keys[key], _ = base64.StdEncoding.DecodeString(text) // The controller encoded it.
	}
	return keys
}

// version is one version of one config, compiled.
type version struct {
	*config.Config
	// assigned is equal for versions whose specs come to the same on a node.
	assigned string
	inputs   string
	// number and values are set for a version from a config's history.
	number int64
	values values
}

func newVersion(c *config.Config) *version {
	return &version{Config: c, assigned: encode(c.Assigned())}
}

// same reports whether two versions, either of which may be nil, are one to a node.
func same(a, b *version) bool {
	return or(a).assigned == or(b).assigned && or(a).inputs == or(b).inputs
}

// encode is for values that hold nothing that JSON cannot.
func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// catalog works out which versions of configs a cluster has where. It compiles each of them once.
type catalog struct {
	*Cluster
	compiled map[string]*version
	history  map[string]*version
	holdings map[string]*holding
}

func newCatalog(c *Cluster) *catalog {
	return &catalog{c, map[string]*version{}, map[string]*version{}, map[string]*holding{}}
}

func (c *catalog) compile(raw json.RawMessage) *version {
	if v := c.compiled[string(raw)]; v != nil {
		return v
	}
	stored := v1.RevisionConfig{Spec: new(v1.NodeConfigSpec)}
	_ = json.Unmarshal(raw, &stored) // The controller stores only what it could decode and found valid.
	compiled, _ := config.Compile(stored.Name, stored.Spec, c.kinds)
	if stored.Scope != "" {
		compiled.Rank.Scope = config.Scope(stored.Scope)
	}
	v := newVersion(compiled)
	v.inputs, c.compiled[string(raw)] = stored.Inputs, v
	return v
}

// stored returns a version from a config's history. A deletion, and a revision that is gone, give nil.
func (c *catalog) stored(entry *v1.Version) *version {
	if entry == nil || c.revisions[entry.Revision] == nil || len(c.revisions[entry.Revision].Spec.Configs) != 1 {
		return nil
	}
	key := fmt.Sprint(entry.Revision, entry.Number)
	if c.history[key] == nil {
		r := c.revisions[entry.Revision]
		v := *c.compile(r.Spec.Configs[0])
		v.number, v.values, v.inputs, c.history[key] = entry.Number, r.values(), r.Spec.Inputs(), &v
	}
	return c.history[key]
}

// target returns the version of a config that nodes are being brought to, or nil.
func (c *catalog) target(name string) *version {
	object, rollout := c.configs[name], or(c.rollouts[name])
	if object != nil && object.Status.ObservedGeneration != object.Generation && object.Unreadable == "" {
		if compiled, findings := config.Compile(name, &object.Spec, c.kinds); findings.Err() == nil {
			return newVersion(compiled)
		}
	}
	switch undo := rollout.Undoing(); {
	case undo != nil:
		return c.stored(rollout.Status.Version(undo.To))
	case object == nil:
		return nil
	case len(rollout.Status.History) == 0:
		return c.stored(&v1.Version{Revision: object.Status.Accepted})
	}
	return c.stored(rollout.Status.Newest())
}

// number finds a version that a node has in its config's history, and is 0 if it is not there. Versions that differ
// only in their selectors are the same to a node, which counts as having the latest of them up to the target.
func (c *catalog) number(v *version, node config.Node) (number int64) {
	status := &or(c.rollouts[v.Name]).Status
	for i := range status.History {
		stored := c.stored(&status.History[i])
		if stored != nil && same(stored, v) && stored.Matches(node) && (number == 0 || stored.number <= status.Target) {
			number = stored.number
		}
	}
	return number
}

// holding is the configs on a host. Nodes that have the same share one.
type holding struct {
	versions map[string]*version
	values   values
	// guessed names the configs of which the cluster does not record the host's version.
	guessed []string
}

// given returns the configs of a revision.
func (c *catalog) given(name string) *holding {
	if c.holdings[name] == nil {
		r := or(c.revisions[name])
		h := &holding{versions: map[string]*version{}, values: r.values()}
		for _, raw := range r.Spec.Configs {
			v := c.compile(raw)
			h.versions[v.Name] = v
		}
		c.holdings[name] = h
	}
	return c.holdings[name]
}

// held returns what a node has applied. Of a config that failed there, waits for admission or is on its way out,
// the host has a version that the cluster does not record.
func (c *catalog) held(node config.Node, state *nodeState) *holding {
	status := &state.Status
	applied := c.given(status.Revision)
	behind := slices.Concat(status.FailedConfigs, status.Removing, or(c.revisions[status.Revision]).Spec.Keep)
	for _, need := range status.Needs {
		if !need.Repair {
			behind = append(behind, need.Config)
		}
	}
	if len(behind) == 0 {
		return applied
	}
	slices.Sort(behind)
	key, earlier := status.Revision, map[string]*version{}
	for _, name := range slices.Compact(behind) {
		earlier[name] = c.earlier(name, node, slices.Contains(status.Removing, name))
		key += fmt.Sprint(" ", name, " ", or(earlier[name]).number)
	}
	if c.holdings[key] == nil {
		h := &holding{versions: maps.Clone(applied.versions), values: values{}}
		h.values.add(applied.values)
		for name, v := range earlier {
			if delete(h.versions, name); v != nil {
				h.versions[name], h.guessed = v, append(h.guessed, name)
				h.values.add(v.values)
			}
		}
		c.holdings[key] = h
	}
	return c.holdings[key]
}

// earlier returns what a node most likely had of a config before the change that it has yet to make, or nil: the
// version that is being undone, or else the last proven one.
func (c *catalog) earlier(name string, node config.Node, leaving bool) *version {
	status := &or(c.rollouts[name]).Status
	for _, entry := range slices.Backward(status.History) {
		// A node that has lost a label has the target itself, which no longer picks it.
		proven := entry.Outcome == v1.OutcomeProven && (leaving || entry.Number != status.Target)
		if v := c.stored(&entry); v != nil && (proven || entry.Number > status.Target) {
			if leaving || v.Matches(node) {
				return v
			}
			break
		}
	}
	return nil
}

// set makes a set of versions that are all known to match.
func (c *catalog) set(versions map[string]*version, data ...values) *config.Set {
	set := config.NewSet(c.kinds)
	for name, v := range versions {
		set.Configs[name] = v.Config
	}
	for _, more := range data {
		values(set.Data).add(more)
	}
	return set
}

func (c *Cluster) node(name string) config.Node {
	return config.Node{Name: name, Labels: or(c.nodes[name]).Labels}
}
