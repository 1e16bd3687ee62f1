//go:build linux

package unit

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/kinds/file"
)

const (
	configDir = "/etc/systemd/system"
	mask      = "/dev/null"
)

// searchPath is systemd's, the strongest first. It is never changed.
var searchPath = []string{
	"/run/systemd/transient", "/run/systemd/generator.early", configDir, "/etc/systemd/system.attached",
	"/run/systemd/system", "/run/systemd/system.attached", "/run/systemd/generator",
	"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system", "/run/systemd/generator.late",
}

// view is the host's unit files as they will be once the declared ones are written.
type view struct {
	*engine.Env
	// declared holds the text of those, by path.
	declared map[string]string
	// dropInsOf lists those of them that are drop-ins, by unit.
	dropInsOf map[string][]string
	// settled names the units that say themselves whether they are enabled.
	settled map[string]bool
	// linkDirs are the folders, such as multi-user.target.wants, through which one unit pulls in others.
	linkDirs []string
	// These are read once, if they are needed.
	vendorLinks func() map[string]string
	known       func() map[string][]string
}

func newView(ctx context.Context, env *engine.Env, items []*config.Item) *view {
	v := &view{Env: env, declared: map[string]string{}, dropInsOf: map[string][]string{}, settled: map[string]bool{}}
	v.vendorLinks, v.known = sync.OnceValue(vendorLinks), sync.OnceValue(func() map[string][]string { return knownSettings(ctx) })
	for _, item := range env.Desired.Items[file.Kind{}.Name()] {
		if text := item.Spec.(*file.Spec).Content; text != "" && strings.Contains(item.Key, "/systemd/system/") {
			v.declared[item.Key] = text
		}
	}
	for _, item := range items {
		s := item.Spec.(*Spec)
		if v.settled[item.Key] = v.settled[item.Key] || s.Enabled != nil; s.Content != "" {
			v.declared[s.path()] = s.Content
		}
	}
	for at := range v.declared {
		if name, ok := strings.CutSuffix(path.Base(path.Dir(at)), ".d"); ok {
			v.dropInsOf[name] = append(v.dropInsOf[name], at)
		}
	}
	entries, _ := os.ReadDir(configDir) // The files that go in it meet the same error.
	for _, entry := range entries {
		if slices.Contains([]string{".wants", ".requires", ".upholds"}, path.Ext(entry.Name())) {
			v.linkDirs = append(v.linkDirs, configDir+"/"+entry.Name())
		}
	}
	return v
}

func (s *Spec) path() string {
	if s.DropIn != "" {
		return configDir + "/" + s.name + ".d/" + s.DropIn
	}
	return configDir + "/" + s.name
}

// fragment returns the file that defines a unit, looking past masks and any path in skip, or "".
func (v *view) fragment(name string, skip ...string) string {
	for _, name := range slices.Compact([]string{name, withInstance(name, "")}) {
		for _, dir := range searchPath {
			at := dir + "/" + name
			if info, err := os.Stat(at); !slices.Contains(skip, at) && (v.declared[at] != "" || err == nil && info.Mode().IsRegular()) {
				return at
			}
		}
	}
	return ""
}

func (v *view) text(at string) string {
	if text := v.declared[at]; text != "" {
		return text
	}
	data, _ := os.ReadFile(at) // systemd skips what it cannot read.
	return string(data)
}

// section returns the lists in one section of a unit, with its drop-ins applied.
func (v *view) section(name, fragment, section string) map[string][]string {
	dropIns := map[string]string{}
	for _, name := range slices.Compact([]string{withInstance(name, ""), name}) {
		for _, dir := range slices.Backward(searchPath) {
			entries, _ := os.ReadDir(dir + "/" + name + ".d")
			for _, entry := range entries {
				dropIns[entry.Name()] = dir + "/" + name + ".d/" + entry.Name()
			}
		}
		for _, at := range v.dropInsOf[name] {
			dropIns[path.Base(at)] = at
		}
	}
	files, lists := []string{fragment}, map[string][]string{}
	for _, base := range slices.Sorted(maps.Keys(dropIns)) {
		if path.Ext(base) == ".conf" {
			files = append(files, dropIns[base])
		}
	}
	for _, at := range files {
		settings, _ := parse(v.text(at))
		for _, s := range settings {
			if s.section == section && s.value == "" {
				delete(lists, s.name)
			} else if s.section == section {
				lists[s.name] = append(lists[s.name], strings.Fields(s.value)...)
			}
		}
	}
	return lists
}

// original returns what a path was before Keelson: whether it existed, and its target if it was a link.
func (v *view) original(at string) (exists bool, target string) {
	if exists, target, known := file.Original(v.Env, at); known {
		return exists, target
	}
	target, _ = os.Readlink(at)
	_, err := os.Lstat(at)
	return err == nil, target
}
