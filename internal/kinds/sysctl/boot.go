//go:build linux

package sysctl

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/kinds/file"
)

// The last file by name wins, and letters sort after digits.
const (
	bootFile    = "/etc/sysctl.d/zz-keelson.conf"
	modulesFile = "/etc/modules-load.d/keelson-sysctl.conf"
)

func wantBootFiles(env *engine.Env, items []*config.Item, winners map[string]*engine.Want) {
	var lines []*engine.Want
	asGlob := map[*config.Item]bool{}
	for _, item := range items {
		if asGlob[item] = keepsGlob(env, item); asGlob[item] {
			lines = append(lines, &engine.Want{Key: item.Key, Item: item, Specificity: glob.Specificity(item.Key), Optional: item.Optional})
		}
	}
	modules := map[string]bool{}
	for _, want := range winners {
		if !asGlob[want.Item] {
			lines = append(lines, want)
		}
		// systemd loads modules before it reads sysctl.d, and nothing else would load them that early.
		if module := moduleFor(want.Key); module != "" && (!want.Optional || host.Exists(pathOf(want.Key))) {
			modules[module] = true
		}
	}
	slices.SortFunc(lines, func(a, b *engine.Want) int {
		order := phase(a.Key, a.Item.Spec.String()) - phase(b.Key, b.Item.Spec.String())
		if glob.Has(a.Key) && glob.Has(b.Key) {
			order = cmp.Or(order, engine.Precedence(a, b))
		}
		return cmp.Or(order, cmp.Compare(a.Specificity, b.Specificity), cmp.Compare(a.Key, b.Key))
	})
	var text strings.Builder
	for _, line := range lines {
		key := line.Key
		if !glob.Has(line.Item.Key) {
			key = line.Item.Key
		}
		if line.Optional {
			key = "-" + key
		}
		text.WriteString(strings.TrimSpace(key+" = "+line.Item.Spec.String()) + "\n")
	}
	file.WantBootFile(env, engine.Steward(items), bootFile, text.String())
	if len(modules) > 0 {
		file.WantBootFile(env, engine.Steward(items), modulesFile, strings.Join(slices.Sorted(maps.Keys(modules)), "\n")+"\n")
	}
}

// keepsGlob reports whether an item can stand in the boot file as a glob. sysctl.d has no way to keep
// a glob off pods' links, and its way to exclude a key also cancels what other files say of that key,
// so a glob with such exceptions is written as the keys that it matches now.
func keepsGlob(env *engine.Env, item *config.Item) bool {
	k, perLink := parseLinkKey(item.Key)
	return glob.Has(item.Key) && (!perLink || len(host.PodLinksIn(k.link)) == 0) &&
		!slices.ContainsFunc(env.Desired.Exclusions(item), func(key string) bool { return glob.Has(key) || Matches(item.Key, key) })
}

// warnOfShadows names the files that are read after Keelson's and give one of its keys another value.
func warnOfShadows(env *engine.Env, winners map[string]*engine.Want) {
	var later []string
	for _, dir := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib"} {
		later = append(later, slices.DeleteFunc(glob.Expand(dir+"/sysctl.d/*.conf"), func(name string) bool {
			return path.Base(name) <= path.Base(bootFile)
		})...)
	}
	// sysctl --system reads this one last, whatever the other names are.
	for _, name := range append(later, "/etc/sysctl.conf") {
		text, _ := os.ReadFile(name) // What cannot be read sets nothing.
		for _, line := range ParseConf(string(text)) {
			key, err := Kind{}.Key(line.Key)
			if want := winners[unalias(key)]; err == nil && want != nil && line.Assigns && canonical(key, line.Value) != want.Set[valueField] {
				env.Warnf(want.Item, "%s:%d sets %s to %s and is read later, so it can win at boot or after sysctl --system: remove that line",
					name, line.Number, key, line.Value)
			}
		}
	}
}
