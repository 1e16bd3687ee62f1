//go:build linux

package mount

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

// Apply implements engine.Driver.
func (Kind) Apply(ctx context.Context, changes []*engine.Change) error {
	for _, c := range changes {
		if !c.Differs() {
			continue
		}
		var dir host.Dir
		err := apply(ctx, c, &dir)
		if dir.Close(); err != nil {
			return c.Failed(err)
		}
	}
	return nil
}

func apply(ctx context.Context, c *engine.Change, dir *host.Dir) (err error) {
	p := point{key: c.Key}
	if p.dir, p.name, err = dir.Of(c.Key); err != nil {
		return err
	}
	if required, resets, ok := strings.Cut(c.To[remountField], "\n"); ok {
		return p.remount(ctx, c, parseOptions(required), parseOptions(resets))
	}
	if device := c.To[formatField]; device != "" {
		if err := format(ctx, toMount(c), device); err != nil {
			return err
		}
	}
	if c.From[engine.Type] == typeMounted {
		if err := p.unmount(slices.Contains(parseOptions(c.From[declaredField]), "rbind")); err != nil {
			return err
		}
	}
	if c.To[engine.Type] == typeMounted {
		return p.mount(ctx, c)
	}
	if c.To[pointField] == pointMissing {
		return p.remove()
	}
	return nil
}

// point is a mount point, reached without following any link.
type point struct {
	key, name string
	dir       int
}

// run runs mount(8), which knows each filesystem's helper, on the mount point. Where another user could
// swap that for a link, it is named by a descriptor.
func (p *point) run(ctx context.Context, command []string, source string) error {
	target := p.key
	if new(host.Paths).Exposed(p.key) {
		fd, err := unix.Openat(p.dir, p.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		command, target = append(command, "--no-canonicalize"), fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)
	}
	_, err := host.Run(ctx, command[0], append(command[1:], "--source", source, "--target", target)...)
	return err
}

func (p *point) mount(ctx context.Context, c *engine.Change) error {
	s := toMount(c)
	_, source, _ := locate(ctx, s)
	var err error
	if s.Options.bind() && source.Mode&unix.S_IFMT != unix.S_IFDIR {
		err = unix.Mknodat(p.dir, p.name, unix.S_IFREG|0o644, 0)
	} else {
		err = unix.Mkdirat(p.dir, p.name, 0o755)
	}
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("cannot make the mount point: %w", err)
	}
	command := []string{"mount"}
	if (strings.HasPrefix(s.Type, "fuse") || s.Type == "glusterfs" || strings.HasPrefix(s.Type, "ntfs")) && host.SystemdRunning() {
		// The program that serves the filesystem must outlive the service or login that runs Keelson.
		command = []string{"systemd-run", "--scope", "--quiet", "mount"}
	}
	if s.Type != "" {
		command = append(command, "--types", s.Type)
	}
	// With nofail, mount(8) reports success for a device that is not there.
	if opts := slices.DeleteFunc(slices.Clone(s.Options), func(o string) bool { return o == "nofail" }); len(opts) > 0 {
		command = append(command, "--options", opts.String())
	}
	if err := p.run(ctx, command, s.Source); err != nil {
		return err
	}
	// mount(8) gives a bind mount the declared flags in place of the source's, and not beside them.
	if mounts, err := readTable(); err == nil && s.Options.bind() && c.Wanted(optionsField) {
		flags := slices.Concat(parseOptions(mounts.holding(s.Source).Options), s.Options).flags()
		if !slices.Equal(flags, shownOptions(mounts.holding(p.key), true).flags()) {
			return p.remount(ctx, c, append(options{"bind"}, flags...), nil)
		}
	}
	return p.readBack(c, s, nil)
}

func (p *point) remount(ctx context.Context, c *engine.Change, required, resets options) error {
	run := func(opts options) error {
		return p.run(ctx, []string{"mount", "--options", slices.Concat(options{"remount"}, opts).String()}, "none")
	}
	all := slices.Concat(required, resets)
	err := run(all)
	if err != nil && len(resets) > 0 {
		err = run(required)
	}
	var mounts table
	if err == nil {
		mounts, err = readTable()
	}
	if m := mounts.at(p.key); m != nil && m.FSType == "tmpfs" && !required.bind() {
		err = p.setRoot(all)
	}
	if err != nil {
		return fmt.Errorf("cannot remount it in place: %w", err)
	}
	s := specOf(c.To)
	if required.bind() && !s.Options.bind() {
		s.Options = append(options{"bind"}, s.Options...)
	}
	return p.readBack(c, s, parseOptions(c.From[optionsField]))
}

// setRoot gives the root of a tmpfs the mode and owner that a remount ignores.
func (p *point) setRoot(opts options) error {
	fd, err := unix.Openat(p.dir, p.name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return err
	}
	number := func(name string, base int, fallback uint32) uint32 {
		if n, err := strconv.ParseUint(opts.value(name), base, 32); err == nil {
			return uint32(n)
		}
		return fallback
	}
	if uid, gid := number("uid", 10, st.Uid), number("gid", 10, st.Gid); uid != st.Uid || gid != st.Gid {
		err = unix.Fchown(fd, int(uid), int(gid))
	}
	if mode := number("mode", 8, st.Mode&0o7777); err == nil && mode != st.Mode&0o7777 {
		err = unix.Fchmod(fd, mode)
	}
	return err
}

// readBack checks that the kernel took the options, and remembers what it made of them.
func (p *point) readBack(c *engine.Change, s *Spec, before options) error {
	mounts, err := readTable()
	m := mounts.at(p.key)
	if m == nil {
		return errors.Join(errors.New("mount reported success, but nothing is mounted there"), err)
	}
	shown := shownOptions(m, s.Options.bind())
	if c.Memo = newMemo(s, m); !c.Wanted(optionsField) {
		c.Memo[optionsField] = c.To[optionsField]
		if s.Options.bind() {
			c.Memo[optionsField] = s.Options.String()
		}
		return nil
	}
	for _, flag := range s.Options.flags() {
		if slices.Contains(s.Options, flag) && !slices.Contains(shown.flags(), flag) {
			return fmt.Errorf("the filesystem does not take the option %s: it is mounted with %s", flag, shown)
		}
	}
	for _, option := range s.Options.own() {
		name := nameOf(option)
		_, isNumber := parseSize(s.Options.value(name))
		if now := shown.find(name); isNumber && now != "" && now == before.find(name) && !sameOption(s.Options.find(name), now) &&
			parseOptions(c.From[declaredField]).find(name) != s.Options.find(name) {
			return fmt.Errorf("%s cannot change %s while it is mounted, and keeps %s: remove the mount, then declare it again", m.FSType, name, now)
		}
	}
	return nil
}

func (p *point) unmount(recursive bool) error {
	path := fmt.Sprintf("/proc/self/fd/%d/%s", p.dir, p.name)
	var paths []string
	if recursive {
		// Left shared, unmounting the copies would unmount what they are copies of.
		mounts, err := readTable()
		if err = errors.Join(err, unix.Mount("", path, "", unix.MS_SLAVE|unix.MS_REC, "")); err != nil {
			return err
		}
		for _, m := range slices.Backward(mounts) {
			if below, ok := strings.CutPrefix(m.Mountpoint, p.key+"/"); ok {
				paths = append(paths, path+"/"+below)
			}
		}
	}
	for _, path := range append(paths, path) {
		if err := unix.Unmount(path, unix.UMOUNT_NOFOLLOW); errors.Is(err, unix.EBUSY) {
			return errBusy
		} else if err != nil {
			return fmt.Errorf("cannot unmount it: %w", err)
		}
	}
	return nil
}

// remove takes away a mount point that Keelson made, unless something has been put there.
func (p *point) remove() error {
	var st unix.Stat_t
	err := unix.Fstatat(p.dir, p.name, &st, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = unix.Unlinkat(p.dir, p.name, unix.AT_REMOVEDIR)
	} else if err == nil && st.Size == 0 {
		err = unix.Unlinkat(p.dir, p.name, 0)
	}
	if err != nil && !errors.Is(err, unix.ENOTEMPTY) && !host.Missing(err) {
		return fmt.Errorf("cannot remove the mount point: %w", err)
	}
	return unix.Fsync(p.dir)
}
