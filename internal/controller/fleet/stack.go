package fleet

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/seal"
)

// stack is one set of configs, layered. All the nodes that get that set share it.
type stack struct {
	revision *revision
	// conflicts holds, by config, the first conflict that it is part of.
	conflicts map[string]config.Conflict
	// secrets holds the keys that the winning items use, by Secret. What loses is not delivered.
	secrets    map[string][]string
	usesLabels bool
	largest    string
}

// order is what a node is to get. Its versions are in the order of their names.
type order struct {
	versions      []*version
	keep, claimed []string
}

func (p *planner) stack(w *world, o order) *stack {
	var key strings.Builder
	fmt.Fprintf(&key, "%s %q %q", w.epoch, o.keep, o.claimed)
	for _, v := range o.versions {
		key.WriteString(v.digest)
		for _, id := range v.references {
			key.WriteString(w.versions[id] + " ")
		}
	}
	return p.stacks.get(key.String(), func() *stack { return p.layer(w, o) })
}

func (p *planner) layer(w *world, o order) *stack {
	set, spec := config.NewSet(p.Kinds), &v1.NodeRevisionSpec{Epoch: w.epoch, Keep: o.keep, Claimed: o.claimed, RemovalSeconds: int64(p.RemovalDelay.Seconds())}
	st, largest := &stack{conflicts: map[string]config.Conflict{}, secrets: map[string][]string{}}, 0
	for _, v := range o.versions {
		set.Configs[v.Name], spec.Configs = v.Config, append(spec.Configs, v.Assigned())
		if st.usesLabels = st.usesLabels || v.usesLabels; v.stored.size > largest {
			st.largest, largest = v.Name, v.stored.size
		}
	}
	desired := set.Stack()
	held := map[string]bool{}
	for _, conflict := range slices.Backward(desired.Conflicts) {
		st.conflicts[conflict.Item.Config.Name], st.conflicts[conflict.Other.Config.Name], held[conflict.Item.ID()] = conflict, conflict, true
	}
	for _, items := range desired.Items {
		for _, item := range items {
			if len(item.References) > 0 && !held[item.ID()] {
				st.deliver(w, spec, item.References)
			}
		}
	}
	for name, keys := range st.secrets {
		st.secrets[name] = slices.Compact(slices.Sorted(slices.Values(keys)))
	}
	st.revision = newRevision(spec)
	return st
}

func (st *stack) deliver(w *world, spec *v1.NodeRevisionSpec, references []config.Reference) {
	for _, ref := range references {
		switch value, exists := w.data[ref.ID()][ref.Key]; {
		case !exists: // A node keeps the value that it has.
		case ref.Kind == config.KindSecret:
			st.secrets[ref.Name] = append(st.secrets[ref.Name], ref.Key)
		default:
			if spec.ConfigMaps == nil {
				spec.ConfigMaps = map[string]map[string]string{}
			}
			if spec.ConfigMaps[ref.Name] == nil {
				spec.ConfigMaps[ref.Name] = map[string]string{}
			}
			spec.ConfigMaps[ref.Name][ref.Key] = base64.StdEncoding.EncodeToString(value)
		}
	}
}

// specFor adds to the stack what is particular to a node.
func (st *stack) specFor(w *world, node *corev1.Node, state *v1.NodeState) (v1.NodeStateSpec, error) {
	spec := v1.NodeStateSpec{Revision: st.revision.name}
	if st.revision.size > v1.MaxObjectBytes {
		return spec, fmt.Errorf("its configs and ConfigMap values take %d KiB together, and the limit is %d: shrink the ConfigMaps, or %s, the largest config",
			st.revision.size>>10, v1.MaxObjectBytes>>10, st.largest)
	}
	if st.usesLabels {
		spec.Labels = node.Labels
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(st.secrets)) {
		secret, err := sealFor(w, cmp.Or(state, new(v1.NodeState)), name, st.secrets[name])
		if size += base64.StdEncoding.EncodedLen(len(secret.Data)); err == nil && size > v1.MaxObjectBytes {
			err = fmt.Errorf("its Secrets take over %d KiB once sealed: shrink %s", v1.MaxObjectBytes>>10, name)
		}
		if err != nil {
			return spec, err
		}
		spec.Secrets = append(spec.Secrets, secret)
	}
	return spec, nil
}

// sealFor seals a Secret's keys for a node, unless the node's spec has that very version already: sealing
// gives other bytes each time, and would otherwise be a write at every pass.
func sealFor(w *world, state *v1.NodeState, name string, keys []string) (secret v1.SealedSecret, err error) {
	id := config.DocumentID(config.KindSecret, name)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q", w.versions[id], keys))
	secret = v1.SealedSecret{Name: name, Version: fmt.Sprintf("%x", sum[:8]), For: state.Status.PublicKey}
	for _, old := range state.Spec.Secrets {
		if old.Name == name && old.Version == secret.Version && bytes.Equal(old.For, secret.For) {
			return old, nil
		}
	}
	if len(secret.For) == 0 {
		return secret, nil
	}
	values := map[string][]byte{}
	for _, key := range keys {
		values[key] = w.data[id][key]
	}
	secret.Data, err = seal.Seal(secret.For, state.Name, name, values)
	return secret, err
}
