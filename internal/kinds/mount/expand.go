//go:build linux

package mount

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/kinds/file"
)

// The fields of a mount point. Its engine.Type is typeMounted or engine.Absent.
const (
	typeMounted = "Mount"

	sourceField = "source"
	fstypeField = "filesystem"
	// optionsField is as declared in a want, and as the kernel shows them when observed.
	optionsField = "options"
	// declaredField holds the options that an observed mount was declared with. The kernel does not show
	// all that it takes to mount something again.
	declaredField = "declared"
	// pointField is pointMissing where there is nothing to mount on.
	pointField   = "point"
	pointMissing = "missing"
)

// Events implements engine.Kind.
func (Kind) Events() engine.Event { return engine.EventMounts }

// Expand implements engine.Kind.
func (k Kind) Expand(_ context.Context, env *engine.Env, items []*config.Item) {
	for _, item := range items {
		s := *item.Spec.(*Spec)
		key, err := resolve(env, item.Key)
		uses := ""
		if err == nil && isPath(&s) {
			// A link under /dev stays as it is written: it is the name that lasts across boots.
			if uses, err = env.Paths.Whole(path.Clean(s.Source)); !host.Within(uses, "/dev") {
				s.Source = uses
			}
		}
		if err != nil {
			env.Fail(item, err)
			continue
		}
		env.Want(engine.Want{
			Driver: k.Name(), Key: key, Item: item, Uses: uses, Optional: item.Optional, Keep: []string{pointField},
			Set: engine.Fields{engine.Type: typeMounted, sourceField: s.Source, fstypeField: s.Type, optionsField: s.Options.String()},
		})
		file.WantParents(env, item, key)
		s.Options = withInherited(&s, items)
		wantUnit(env, item, key, &s)
	}
}

// withInherited spells out the flags that a bind mount has from its source, because at boot any flag in
// the unit would replace them all. A source that Keelson mounts is taken as declared, mounted or not.
func withInherited(s *Spec, items []*config.Item) options {
	if !s.Options.bind() || !slices.ContainsFunc(s.Options, isFlag) {
		return s.Options
	}
	var inherited options
	nearest := ""
	if mounts, err := readTable(); err == nil {
		nearest, inherited = mounts.holding(s.Source).Mountpoint, parseOptions(mounts.holding(s.Source).Options)
	}
	for _, item := range items {
		if source := item.Spec.(*Spec); host.Within(s.Source, item.Key) && len(item.Key) >= len(nearest) && !source.Options.bind() {
			nearest, inherited = item.Key, source.Options
		}
	}
	return slices.Concat(s.Options, slices.DeleteFunc(slices.Concat(inherited, s.Options).flags(), func(flag string) bool {
		return slices.Contains(s.Options, flag) || slices.Contains(options{}.flags(), flag)
	}))
}

// resolve returns the real mount point, which is the only one that systemd takes.
func resolve(env *engine.Env, declared string) (string, error) {
	key, err := file.Resolve(env, declared, true)
	if err == nil {
		_, err = Kind{}.Key(key)
	}
	switch {
	case err != nil:
	case host.Within(env.StateDir, key):
		err = errors.New("it would hide Keelson's state folder, or take that with it when it is unmounted")
	case host.Within(unitDir, key):
		err = errors.New("it would hide the unit that mounts it at boot")
	}
	return key, err
}

// isPath reports whether a source names a file on this host. Two slashes start an SMB share.
func isPath(s *Spec) bool {
	return strings.HasPrefix(s.Source, "/") && !sourceless(s.Type) && (s.Options.bind() || !strings.HasPrefix(s.Source, "//"))
}
