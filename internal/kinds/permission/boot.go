//go:build linux

package permission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/kinds/file"
)

const (
	tmpfilesFile = "/etc/tmpfiles.d/zz-keelson.conf"
	rulesFile    = "/etc/udev/rules.d/zz-keelson-permissions.rules"
)

// wantBootFiles sets, at boot, the paths that live in memory. Devices need a udev rule as well, because
// udev sets their permissions whenever it hears of them. In both files the later line has the last word.
func wantBootFiles(env *engine.Env, items []*config.Item) {
	items = slices.DeleteFunc(slices.Clone(items), func(item *config.Item) bool {
		return !slices.ContainsFunc([]string{"/dev", "/run", "/var/run", "/sys", "/proc"}, func(dir string) bool { return host.Within(item.Key, dir) })
	})
	slices.SortStableFunc(items, func(a, b *config.Item) int { return file.LineOrder(a, b, file.KeySpecificity) })
	var tmpfiles, rules strings.Builder
	for _, item := range items {
		access, names := item.Spec.(file.Access), []string{item.Key}
		if len(env.Desired.Exclusions(item)) > 0 {
			names, _ = matches(env, item, nil) // Expand has failed the item for the same error.
		}
		for _, name := range names {
			if _, err := config.CleanPath(name); err == nil {
				tmpfiles.WriteString(tmpfilesLine(name, access))
				rules.WriteString(udevRules(name, access))
			}
		}
	}
	if tmpfiles.Len() > 0 {
		file.WantBootFile(env, engine.Steward(items), tmpfilesFile, tmpfiles.String())
	}
	if rules.Len() > 0 {
		file.WantBootFile(env, engine.Steward(items), rulesFile, rules.String())
	}
}

func tmpfilesLine(name string, a file.Access) string {
	name = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(name)
	return fmt.Sprintf("z \"%s\" %s %s %s\n", name, cmp.Or(a.Mode, "-"), cmp.Or(a.Owner, "-"), cmp.Or(a.Group, "-"))
}

// udevRules matches a device by its own name or by one of its links. No device has a name that a rule
// could not hold.
func udevRules(name string, a file.Access) string {
	device, isDevice := strings.CutPrefix(name, "/dev/")
	if !isDevice || strings.ContainsAny(device, `"\|$%`) {
		return ""
	}
	var set strings.Builder
	for _, field := range [][2]string{{"MODE", a.Mode}, {"OWNER", a.Owner}, {"GROUP", a.Group}} {
		if field[1] != "" {
			fmt.Fprintf(&set, `, %s="%s"`, field[0], strings.ReplaceAll(field[1], "$", "$$"))
		}
	}
	static := ""
	if !glob.Has(device) {
		static = `, OPTIONS+="static_node=` + device + `"` // For one whose module is not loaded yet.
	}
	return fmt.Sprintf("ENV{DEVNAME}==\"%s\"%s%s\nSYMLINK==\"%s\"%[2]s\n", name, &set, static, device)
}
