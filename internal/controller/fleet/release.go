package fleet

import (
	"cmp"
	"encoding/base64"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// release is a version of a config with the values that it uses. It is what a rollout carries.
type release struct {
	*version
	assigned v1.RevisionConfig
	// digest is equal for releases that come to the same on a node, and key for those that are the same here too.
	digest, key string
	// kept is the NodeRevision that holds it. One that was read from a node's revision has none.
	kept       *revision
	configMaps map[string]map[string]string
	// secrets holds the mark of each value, by Secret and key. The values are not kept, so an old one cannot be sealed again.
	secrets map[string]string
}

func newRelease(v *version, configMaps map[string]map[string]string, secrets map[string]string) *release {
	r := &release{version: v, assigned: v.Assigned(), configMaps: configMaps, secrets: secrets}
	spec := *v.stored.spec
	spec.ConfigMaps, spec.Secrets = configMaps, secrets
	r.assigned.Inputs = spec.Inputs()
	if r.kept = newRevision(&spec); r.kept.size > v1.MaxObjectBytes {
		// No node can be given it either, which the config's status says.
		spec.ConfigMaps = nil
		r.kept = newRevision(&spec)
	}
	r.digest = digestOf(r.assigned)
	r.key = r.digest
	return r
}

// bind gives a version the values that are in the cluster now. One that has gone missing stays what it was in the
// newest release, so that is no change.
func (p *planner) bind(w *world, v *version, newest string) *release {
	var key strings.Builder
	key.Write(w.markKey)
	for _, id := range v.references {
		key.WriteString(" " + w.versions[id])
	}
	bound := p.releases.get(v.stored.name+key.String(), func() *release {
		var configMaps map[string]map[string]string
		var secrets map[string]string
		old := cmp.Or(p.keptRelease(w, v.Name, newest), new(release))
		for _, ref := range v.References() {
			value, exists := w.data[ref.ID()][ref.Key]
			former, had := old.configMaps[ref.Name][ref.Key]
			switch id := ref.Name + "/" + ref.Key; {
			case ref.Kind == config.KindSecret && (exists || old.secrets[id] != ""):
				put(&secrets, id, cmp.Or(w.mark(ref.Name, ref.Key), old.secrets[id]))
			case ref.Kind == config.KindSecret:
			case exists:
				putValue(&configMaps, ref, base64.StdEncoding.EncodeToString(value))
			case had:
				putValue(&configMaps, ref, former)
			}
		}
		return newRelease(v, configMaps, secrets)
	})
	p.releases.now[bound.kept.name] = bound
	return bound
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func putValue(configMaps *map[string]map[string]string, ref config.Reference, value string) {
	values := (*configMaps)[ref.Name]
	put(&values, ref.Key, value)
	put(configMaps, ref.Name, values)
}

// keptRelease returns the release that a NodeRevision holds, or nil.
func (p *planner) keptRelease(w *world, name, revision string) *release {
	return p.releases.find(revision, func() *release {
		stored := w.revisions[revision]
		if stored == nil || len(stored.Spec.Configs) != 1 {
			return nil
		}
		v := p.compile(name, stored.Spec.Configs[0].Spec)
		if r := newRelease(v, stored.Spec.ConfigMaps, stored.Spec.Secrets); r.kept.name == revision && v.findings.Err() == nil {
			return r
		}
		return nil
	})
}

// contents is a node's revision, by config.
type contents struct {
	*revision
	digests map[string]string
	keep    map[string]bool
}

// contentsOf returns nil for a revision that is gone, or is not what its name says.
func (p *planner) contentsOf(w *world, name string) *contents {
	return p.contents.find(name, func() *contents {
		stored := w.revisions[name]
		if stored == nil {
			return nil
		}
		c := &contents{revision: newRevision(new(stored.Spec)), digests: map[string]string{}, keep: map[string]bool{}}
		if c.name != name {
			return nil
		}
		for _, assigned := range c.spec.Configs {
			c.digests[assigned.Name] = digestOf(assigned)
		}
		for _, kept := range c.spec.Keep {
			c.keep[kept] = true
		}
		return c
	})
}

// carried returns the release of a config that a node has in its revision, and is to go on having.
func (p *planner) carried(c *contents, name string) *release {
	key := c.name + "/" + name
	return p.releases.find(key, func() *release {
		for _, assigned := range c.spec.Configs {
			if assigned.Name == name {
				compiled := p.versions.get(c.digests[name], func() *version {
					v := p.compile(name, assigned.Spec)
					v.Rank.Scope = config.Scope(assigned.Scope)
					return v
				})
				return &release{version: compiled, assigned: assigned, digest: c.digests[name], key: key, configMaps: c.spec.ConfigMaps}
			}
		}
		return nil
	})
}

// digestIfAny is empty for no release, which is a version like any other.
func (r *release) digestIfAny() string {
	if r == nil {
		return ""
	}
	return r.digest
}

func (r *release) configIfAny() *config.Config {
	if r == nil {
		return nil
	}
	return r.Config
}

// picking returns the release if it is for a node, and otherwise nil.
func (r *release) picking(node config.Node) *release {
	if r == nil || !r.Matches(node) {
		return nil
	}
	return r
}
