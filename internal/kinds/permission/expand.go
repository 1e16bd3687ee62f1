//go:build linux

package permission

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/kinds/file"
)

var _ engine.Kind = Kind{}

const bootFile = "/etc/tmpfiles.d/zz-keelson.conf"

// Events implements engine.Kind. Polling finds new matches of a glob.
func (Kind) Events() engine.Event { return engine.EventPoll }

// Expand implements engine.Kind.
func (Kind) Expand(ctx context.Context, env *engine.Env, items []*config.Item) {
	var volatile []*config.Item
	for _, item := range items {
		set, err := item.Spec.(file.Access).Fields(ctx, env)
		if err != nil {
			env.Fail(item, err)
			continue
		}
		names := matches(env, item)
		if len(names) == 0 {
			env.Waitf(item, "no path matches yet")
		}
		for _, name := range names {
			switch key, err := file.Resolve(env, name, true); {
			case err == nil:
				file.WantAccess(env, item, key, set)
			case glob.Has(item.Key):
				env.Warnf(item, "%s is skipped: %v", name, err)
			default:
				env.Fail(item, err)
			}
		}
		if slices.ContainsFunc([]string{"/dev", "/run", "/var/run", "/sys", "/proc"}, func(dir string) bool { return host.Within(item.Key, dir) }) {
			volatile = append(volatile, item)
		}
	}
	if len(volatile) > 0 {
		file.WantBootFile(env, engine.Steward(volatile), bootFile, tmpfiles(env, volatile))
	}
}

// matches lists the paths that fit an item: those that exist, and those that files will make.
func matches(env *engine.Env, item *config.Item) []string {
	if !glob.Has(item.Key) {
		return []string{item.Key}
	}
	found := map[string]bool{}
	for _, name := range glob.Expand(item.Key) {
		found[name] = true
	}
	for _, f := range env.Desired.Items[file.Kind{}.Name()] {
		if kind := f.Spec.(*file.Spec).Type; kind != v1.TypeSymlink && glob.MatchPath(item.Key, f.Key) {
			found[f.Key] = kind != v1.TypeAbsent
		}
	}
	var names []string
	for name, exists := range found {
		if exists && !env.Desired.Excludes(item, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// tmpfiles returns the lines that set, at boot, paths that live in memory. Of two lines for a path
// the later one has the last word.
func tmpfiles(env *engine.Env, items []*config.Item) string {
	slices.SortStableFunc(items, func(a, b *config.Item) int {
		return cmp.Or(a.Config.Rank.Compare(b.Config.Rank), glob.Specificity(a.Key)-glob.Specificity(b.Key))
	})
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")
	var text strings.Builder
	for _, item := range items {
		access, names := item.Spec.(file.Access), []string{item.Key}
		if len(env.Desired.Exclusions(item)) > 0 {
			names = matches(env, item)
		}
		for _, name := range names {
			if _, err := config.CleanPath(name); err == nil {
				fmt.Fprintf(&text, "z \"%s\" %s %s %s\n", escape.Replace(name), cmp.Or(access.Mode, "-"), cmp.Or(access.Owner, "-"), cmp.Or(access.Group, "-"))
			}
		}
	}
	return text.String()
}
