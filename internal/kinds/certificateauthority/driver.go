//go:build linux

package certificateauthority

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/kinds/file"
)

var _ engine.Driver = Kind{}

const (
	// certificatesField is the bundle that a name's anchors add up to.
	certificatesField = "certificates"
	// faultField is empty while the trust store agrees with the anchors.
	faultField = "fault"
	// present is the type of a name that has anchors.
	present = "Trusted"
	// anchorsMemo names the files that a change writes, so that an undo clears away one that is half written.
	anchorsMemo = "anchors"
)

// Layout implements engine.Driver.
func (Kind) Layout() engine.Layout { return engine.Flat }

// Events implements engine.Kind. The store's folders are witnesses.
func (Kind) Events() engine.Event { return 0 }

// Describe implements engine.Describer.
func (Kind) Describe(field, value string) string {
	if field == certificatesField {
		return fingerprints(value)
	}
	return value
}

// Expand implements engine.Kind.
func (k Kind) Expand(_ context.Context, env *engine.Env, items []*config.Item) {
	s, err := findStore()
	if err != nil {
		for _, item := range items {
			env.Fail(item, err)
		}
		return
	}
	// A runtime reads the store once. Docker is left out, because its restart ends its containers.
	runtimes := append([]string{"containerd.service", "crio.service"},
		host.Invoked("k3s.service", "k3s-agent.service", "rke2-server.service", "rke2-agent.service", "snap.microk8s.daemon-containerd.service")...)
	env.Witness(s.anchors, s.bundle, s.links)
	anchors := byName(s.ownAnchors())
	for _, item := range items {
		spec := item.Spec.(Spec)
		env.Witness(anchors[item.Key]...)
		env.Want(engine.Want{
			Driver: k.Name(), Key: item.Key, Item: item, Restarts: runtimes, Secret: spec.From.Kind == config.KindSecret,
			Set: engine.Fields{engine.Type: present, certificatesField: spec.PEM, faultField: ""},
		})
	}
}

// Inspect implements engine.Driver.
func (Kind) Inspect(_ context.Context, changes []*engine.Change) {
	s, err := findStore()
	var trusted map[string]string
	var anchors, dangling map[string][]string
	if err == nil {
		bundle, _ := os.ReadFile(s.bundle) // Nothing is trusted then.
		trusted, anchors, dangling = split(string(bundle)), byName(s.ownAnchors()), byName(s.dangling())
	}
	for _, c := range changes {
		if c.Stage, c.Missing = engine.StageSources, err; err != nil {
			continue
		}
		if c.From, c.Err = s.observe(c.Key, anchors[c.Key], dangling[c.Key], trusted); c.Err != nil {
			continue
		}
		if c.Op == engine.OpUndo && c.To[faultField] != "" {
			c.From[faultField] = "" // It was there before, and may be past mending.
		}
		if c.Op == engine.OpRestore && c.From[engine.Type] == engine.Absent && c.From[faultField] == "" {
			c.From[faultField] = "deleted, but perhaps still in " + s.bundle
		}
		if c.Op != engine.OpSet { // A fault is not worth bringing back.
			c.To = engine.Fields{engine.Type: c.To[engine.Type], certificatesField: c.To[certificatesField], faultField: ""}
		}
		if c.Op == engine.OpSet {
			var coming []string
			for _, fingerprint := range slices.Sorted(maps.Keys(split(c.To[certificatesField]))) {
				coming = append(coming, s.anchor(c.Key, fingerprint))
			}
			c.Remember(anchorsMemo, strings.Join(coming, " "))
		}
		c.Hint = s.program + " did not take it: it may be on the host's list of distrusted certificates, or not be an authority's"
		if c.Want != nil && !c.Want.Secret && c.Changes(certificatesField) {
			list, _ := Parse(c.To[certificatesField])
			for _, certificate := range list {
				c.Notes = append(c.Notes, fmt.Sprintf("trusts %q until %s", certificate.Subject, certificate.NotAfter.Format(time.DateOnly)))
			}
		}
	}
}

func (s *store) observe(name string, anchors, dangling []string, trusted map[string]string) (engine.Fields, error) {
	from := engine.Fields{engine.Type: engine.Absent}
	if dangling != nil {
		from[faultField] = dangling[0] + " leads nowhere"
	}
	for _, anchor := range anchors {
		data, err := os.ReadFile(anchor)
		if err != nil {
			return nil, err
		}
		found := split(string(data))
		prints := append(slices.Collect(maps.Keys(found)), "")
		switch {
		case anchor != s.anchor(name, prints[0]) || found[prints[0]] != string(data):
			from[faultField] = anchor + " has been edited"
			from[engine.Content] += string(data) // The history keeps a copy.
			continue
		case trusted[prints[0]] == "":
			from[faultField] = "missing from " + s.bundle
		case s.links != "" && !host.Exists(s.link(anchor)):
			from[faultField] = s.link(anchor) + " is missing"
		}
		from[engine.Type], from[certificatesField] = present, from[certificatesField]+string(data)
	}
	return from, nil
}

// Apply implements engine.Driver.
func (Kind) Apply(ctx context.Context, changes []*engine.Change) error {
	s, err := findStore()
	if err == nil {
		err = os.MkdirAll(s.anchors, 0o755)
	}
	if err != nil {
		return changes[0].Failed(err)
	}
	anchors := byName(s.ownAnchors())
	for _, c := range changes {
		if err := s.write(ctx, c, anchors[c.Key]); err != nil {
			return c.Failed(err)
		}
	}
	return changes[0].Failed(s.update(ctx))
}

func (s *store) write(ctx context.Context, c *engine.Change, old []string) error {
	entries := map[string]file.Entry{}
	for _, anchor := range slices.Concat(old, strings.Fields(c.Memo[anchorsMemo])) {
		entries[anchor] = file.Entry{Path: anchor, Type: v1.TypeAbsent}
	}
	for fingerprint, text := range split(c.To[certificatesField]) {
		anchor := s.anchor(c.Key, fingerprint)
		entries[anchor] = file.Entry{Path: anchor, Content: text, Access: file.Access{Mode: "0644"}}
	}
	return file.Write(ctx, slices.Collect(maps.Values(entries))...)
}
