//go:build linux

package mount

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// remount compares the options of a live mount with those that it should have.
type remount struct {
	fstype      string
	want, shown options
	// exact says that want is itself what the kernel once showed, and so names every option.
	exact bool
	// inherited are the flags that a bind mount starts from.
	inherited options
	// lastWant and lastShown are from the memo, and original from before Keelson. Each may be nil.
	lastWant, lastShown, original options
}

func (r *remount) flags() options { return slices.Concat(r.inherited, r.want).flags() }

func (r *remount) satisfied() bool {
	known := r.lastShown != nil && slices.Equal(r.want, r.lastWant)
	if known && slices.Equal(r.shown, r.lastShown) || slices.Equal(r.want, r.shown) {
		return true
	}
	if !slices.Equal(r.shown.flags(), r.flags()) && (!known || !slices.Equal(r.shown.flags(), r.lastShown.flags())) {
		return false
	}
	return len(r.stale()) == 0 && !slices.ContainsFunc(r.want.own(), func(option string) bool {
		name := nameOf(option)
		asBefore := r.lastShown != nil && r.lastWant.find(name) == option && r.shown.find(name) == r.lastShown.find(name)
		return !asBefore && !sameOption(r.want.find(name), r.shown.find(name))
	})
}

// stale returns the options in force that a remount would keep although they are not wanted: those that
// are no longer declared, and those that someone else has added or changed.
func (r *remount) stale() options {
	return slices.DeleteFunc(r.shown.own(), func(option string) bool {
		name := nameOf(option)
		dropped := r.exact || r.lastWant.find(name) != ""
		drifted := r.lastShown != nil && r.lastShown.find(name) != option && !isRootOption(option)
		return r.want.find(name) != "" || !dropped && !drifted || r.reset(option) == "" || sameOption(r.reset(option), option)
	})
}

// reset returns the option that takes a stale one back, or "" where none is known.
func (r *remount) reset(option string) string {
	name := nameOf(option)
	switch {
	case !r.exact && r.lastWant.find(name) == "" && r.lastShown.find(name) != "":
		return r.lastShown.find(name)
	case !r.exact && r.original.find(name) != "":
		return r.original.find(name)
	case r.fstype == "tmpfs":
		var system unix.Sysinfo_t
		_ = unix.Sysinfo(&system)
		pages := system.Totalram * uint64(system.Unit) / uint64(os.Getpagesize())
		return options{fmt.Sprint("size=", pages/2*uint64(os.Getpagesize())), fmt.Sprint("nr_inodes=", pages/2), "mode=1777", "uid=0", "gid=0", "huge=never"}.find(name)
	case name != option:
		return ""
	case strings.HasPrefix(name, "no"):
		return name[2:]
	}
	return "no" + name
}

// options returns what to remount with. A filesystem may not know the resets, so they are kept apart.
func (r *remount) options() (required, resets options) {
	required = slices.Concat(r.flags(), r.want.own())
	for _, option := range r.stale() {
		resets = append(resets, r.reset(option))
	}
	return required, resets
}
