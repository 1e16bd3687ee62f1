//go:build linux

package mount

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

// table is the host's mounts, in the kernel's order.
type table []*mountinfo.Info

func readTable() (table, error) { return mountinfo.GetMounts(nil) }

// holding returns the mount that a resolved path is seen through. It walks down from the root, so a
// mount that another one hides is never chosen.
func (t table) holding(path string) *mountinfo.Info {
	var current *mountinfo.Info
	for {
		var next *mountinfo.Info
		for _, m := range t {
			below := current == nil || m.Parent == current.ID && m != current
			if below && host.Within(path, m.Mountpoint) && (next == nil || len(m.Mountpoint) < len(next.Mountpoint)) {
				next = m
			}
		}
		if next == nil {
			return current
		}
		current = next
	}
}

// at returns what is mounted on a path, or nil.
func (t table) at(path string) *mountinfo.Info {
	if m := t.holding(path); m != nil && m.Mountpoint == path {
		return m
	}
	return nil
}

// shownOptions returns a mount's options as the kernel has them. For a bind mount those of the
// filesystem are left out, because they belong to the source.
func shownOptions(m *mountinfo.Info, bind bool) options {
	shown := parseOptions(m.Options)
	if !slices.Contains(shown, "relatime") && !slices.Contains(shown, "noatime") {
		shown = append(shown, "strictatime")
	}
	if bind {
		return shown
	}
	// The filesystem's own ro is left out: one that went read-only after an error must stay so.
	shown = append(shown, slices.DeleteFunc(parseOptions(m.VFSOptions), func(o string) bool { return o == "rw" || o == "ro" })...)
	var root unix.Stat_t
	if m.FSType == "tmpfs" && unix.Stat(m.Mountpoint, &root) == nil {
		shown = append(slices.DeleteFunc(shown, isRootOption),
			fmt.Sprintf("mode=%o", root.Mode&0o7777), fmt.Sprint("uid=", root.Uid), fmt.Sprint("gid=", root.Gid))
	}
	return shown
}

// isRootOption reports whether a tmpfs option only sets up its root directory, and only at the first mount.
func isRootOption(option string) bool {
	return slices.Contains([]string{"mode", "uid", "gid"}, nameOf(option))
}

// identity tells a mount from others, within one boot at least.
func identity(m *mountinfo.Info) string {
	return m.FSType + " " + m.Source + " " + strings.TrimSuffix(m.Root, "//deleted")
}

func specOf(fields engine.Fields) *Spec {
	return &Spec{Source: fields[sourceField], Type: fields[fstypeField], Options: parseOptions(fields[optionsField])}
}

// locate returns the file that a source names, and "" for a source that is not on this host.
func locate(ctx context.Context, s *Spec) (path string, st unix.Stat_t, err error) {
	switch path = deviceLink(s.Source); {
	case path == s.Source && !isPath(s):
		return "", st, nil
	case path != s.Source && !host.Exists(path):
		// udev may not be running, or may not have seen a new filesystem yet.
		if found, err := host.Run(ctx, "findfs", s.Source); err == nil {
			path = strings.TrimSpace(found)
		}
	}
	err = unix.Stat(path, &st)
	return path, st, err
}

// isMountOf reports whether a live mount is of the filesystem that a spec names.
func isMountOf(ctx context.Context, m *mountinfo.Info, s *Spec) bool {
	if s.Type != "" && strings.TrimSuffix(s.Type, "4") != strings.TrimSuffix(m.FSType, "4") && !strings.HasPrefix(m.FSType, "fuse") {
		return false
	}
	path, source, err := locate(ctx, s)
	var live unix.Stat_t
	switch {
	case err != nil:
		return false
	case s.Options.bind():
		return unix.Stat(m.Mountpoint, &live) == nil && live.Dev == source.Dev && live.Ino == source.Ino
	case !sameContents(m, s), m.Root != "/" && m.FSType != "btrfs": // A remount of a bind would reach its source.
		return false
	case sourceless(s.Type):
		return true
	case path != "" && source.Mode&unix.S_IFMT == unix.S_IFBLK:
		// btrfs reports a device number of its own making.
		return unix.Mkdev(uint32(m.Major), uint32(m.Minor)) == source.Rdev || unix.Stat(m.Source, &live) == nil && live.Rdev == source.Rdev
	case path != "" && source.Mode&unix.S_IFMT == unix.S_IFREG:
		backing, _ := os.ReadFile("/sys/block/" + strings.TrimPrefix(m.Source, "/dev/") + "/loop/backing_file")
		return strings.TrimSuffix(string(backing), "\n") == path || m.Source == path
	}
	return strings.TrimSuffix(m.Source, "/") == strings.TrimSuffix(s.Source, "/")
}

// sameContents compares the options that say what is mounted, which no remount can change.
func sameContents(m *mountinfo.Info, s *Spec) bool {
	shown := parseOptions(m.VFSOptions)
	return !slices.ContainsFunc([]string{"lowerdir", "upperdir", "subvol", "subvolid"}, func(name string) bool {
		declared := s.Options.value(name)
		return declared != "" && strings.Trim(declared, "/") != strings.Trim(shown.value(name), "/")
	})
}

// stacked counts the mounts that a mount hides at its own mount point.
func (t table) stacked(m *mountinfo.Info) int {
	i := slices.IndexFunc(t, func(below *mountinfo.Info) bool {
		return below.ID == m.Parent && below != m && below.Mountpoint == m.Mountpoint
	})
	if i < 0 {
		return 0
	}
	return 1 + t.stacked(t[i])
}

// supported reports whether the host can mount a type, so that a misspelt one unmounts nothing first.
func supported(ctx context.Context, fstype string) bool {
	fstype, _, _ = strings.Cut(fstype, ".")
	known, _ := os.ReadFile("/proc/filesystems")
	if _, err := host.FindInstalled("mount." + fstype); fstype == "" || err == nil || strings.Contains(string(known), "\t"+fstype+"\n") {
		return true
	}
	_, err := host.Run(ctx, "modprobe", "--dry-run", "fs-"+fstype)
	return err == nil
}
