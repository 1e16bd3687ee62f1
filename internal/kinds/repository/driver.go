//go:build linux

package repository

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/packager"
)

// Layout implements engine.Driver.
func (Kind) Layout() engine.Layout { return engine.Flat }

// Describe implements engine.Describer.
func (Kind) Describe(field, value string) string {
	if field == digestField {
		return ""
	}
	return value
}

// Busy implements engine.Sharer.
func (Kind) Busy(stateDir string) error { return packager.Busy(stateDir) }

// Inspect implements engine.Driver. The files are the file kind's. A repository's own resource is the definition that was
// last fetched from, which its Memo holds, so a repository that has not changed takes no network.
func (Kind) Inspect(ctx context.Context, changes []*engine.Change) {
	var keys []*engine.Change
	for _, c := range changes {
		switch c.Stage = engine.StageSources; {
		case strings.HasPrefix(c.Key, rpmKey):
			keys = append(keys, c)
		case c.Op == engine.OpUndo:
			c.From = c.To
		case c.Memo[engine.Type] == present:
			c.From, c.Creates = c.Memo, c.Op == engine.OpSet
		default:
			c.From, c.Creates = engine.Fields{engine.Type: engine.Absent}, c.Op == engine.OpSet
		}
	}
	inspectKeys(ctx, keys)
}

// Apply implements engine.Driver.
func (Kind) Apply(ctx context.Context, changes []*engine.Change) error {
	m, err := packager.New(changes[0].StateDir)
	if err != nil {
		return nil //nolint:nilerr // On such a host there is only something to forget.
	}
	var fetched []*engine.Change
	for _, c := range changes {
		switch {
		case strings.HasPrefix(c.Key, rpmKey):
			err = applyKey(ctx, m, c)
		case c.Op == engine.OpSet:
			if err = fetch(ctx, m, c); err == nil {
				c.Memo, fetched = maps.Clone(c.To), append(fetched, c)
			}
		case m.Family == packager.RedHat:
			_ = packager.ForgetDnfRepository(id(c.Key)) // It is only a cache, and a new definition clears it again.
		}
		if err != nil {
			return c.Failed(err)
		}
	}
	if m.Family != packager.Debian || fetched == nil {
		return nil
	}
	return conflict(ctx, fetched)
}

// conflict blames the repository whose URL apt names.
func conflict(ctx context.Context, fetched []*engine.Change) error {
	err := packager.AptConflict(ctx)
	if err == nil {
		return nil
	}
	named := slices.IndexFunc(fetched, func(c *engine.Change) bool {
		_, location, _ := strings.Cut(c.Want.Item.Spec.(*Spec).Apt.URL, ":")
		return strings.Contains(err.Error(), strings.Trim(location, "/")+"/ ")
	})
	return fetched[max(named, 0)].Failed(unusable(err, ""))
}

func fetch(ctx context.Context, m *packager.Manager, c *engine.Change) (err error) {
	hint := ""
	if s := c.Want.Item.Spec.(*Spec); m.Family == packager.Debian {
		err = m.FetchAptSource(ctx, aptSource(c.Key))
	} else if err = packager.ForgetDnfRepository(id(c.Key)); err == nil {
		if err = m.FetchDnfRepository(ctx, id(c.Key)); !s.Unsigned && s.Dnf.Signed != signedPackages {
			hint = "; if it signs only its packages, set dnf.signed to Packages"
		}
	}
	if err == nil || errors.Is(err, host.ErrBusy) {
		return err
	}
	return unusable(err, hint)
}

func unusable(err error, hint string) error {
	return fmt.Errorf("it cannot be used: check its URL and its key%s: %w", hint, err)
}
