//go:build linux

package sysfs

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

// systemd-tmpfiles writes the values at boot. udev runs it again for a device that comes later, after the
// distribution's own rules: a rule's ATTR could not follow a glob below the device.
const (
	tmpfilesFile = "/etc/tmpfiles.d/zz-keelson-sysfs.conf"
	rulesFile    = "/etc/udev/rules.d/zz-keelson-sysfs.rules"
)

func wantBootFiles(env *engine.Env, items []*config.Item, matched map[*config.Item][]string) {
	steward := engine.Steward(items)
	items = slices.Clone(items)
	slices.SortFunc(items, func(a, b *config.Item) int {
		return cmp.Or(phase(a.Key)-phase(b.Key), file.LineOrder(a, b, file.KeySpecificity), cmp.Compare(a.Key, b.Key))
	})
	var lines strings.Builder
	var devices []string
	for _, item := range items {
		names := []string{item.Key}
		// tmpfiles.d has no way to keep a glob off some of its matches.
		if links := linkIn(item.Key); glob.Has(item.Key) && (len(env.Desired.Exclusions(item)) > 0 || links != "" && len(host.PodLinksIn(links)) > 0) {
			names = matched[item]
		}
		for _, name := range names {
			if _, err := (Kind{}).Key(name); err == nil {
				fmt.Fprintf(&lines, "w \"%s\" - - - - %s\\n\n", strings.ReplaceAll(name, "%", "%%"), escape(item.Spec.String()))
				devices = append(devices, devicesFor(name))
			}
		}
	}
	// A module can bring files anywhere, and nothing orders systemd-tmpfiles after its loading.
	for _, module := range env.Desired.Items["module"] {
		devices = append(devices, device("module", module.Key))
	}
	file.WantBootFile(env, steward, tmpfilesFile, lines.String())
	program, _ := host.FindInstalled("systemd-tmpfiles")
	var rules strings.Builder
	for _, match := range slices.Compact(slices.Sorted(slices.Values(devices))) {
		if match != "" {
			fmt.Fprintf(&rules, "ACTION!=\"remove\", %s, RUN+=\"%s --create %s\"\n", match, cmp.Or(program, "/usr/bin/systemd-tmpfiles"), tmpfilesFile)
		}
	}
	if rules.Len() > 0 {
		file.WantBootFile(env, steward, rulesFile, rules.String())
	}
}

func escape(value string) string {
	return strings.NewReplacer(`\`, `\\`, "%", "%%", `"`, `\x22`, `'`, `\x27`).Replace(value)
}

// devicesFor returns the udev condition for the devices whose coming can bring a path, or "".
func devicesFor(name string) string {
	parts := strings.Split(name, "/")[2:]
	switch {
	case strings.Contains(name, "/cpufreq/"):
		return `SUBSYSTEM=="cpu|module", KERNEL=="cpu*|*cpufreq*|*pstate*"` // Its driver adds no device.
	case len(parts) > 2 && (parts[0] == "block" || parts[0] == "module"):
		return device(parts[0], parts[1])
	case len(parts) > 3 && parts[0] == "class":
		return device(parts[1], parts[2])
	case len(parts) > 4 && parts[0] == "bus" && parts[2] == "devices":
		return device(parts[1], parts[3])
	case len(parts) > 3 && parts[0] == "devices":
		var dirs []string // Any directory on the way may be the device.
		for i := 3; i < len(parts); i++ {
			dirs = append(dirs, "/"+strings.Join(parts[:i], "/"))
		}
		return `DEVPATH=="` + strings.Join(dirs, "|") + `"`
	}
	return ""
}

func device(subsystem, name string) string {
	return `SUBSYSTEM=="` + subsystem + `", KERNEL=="` + name + `"`
}
