//go:build linux

package file

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

func (w *write) createFile(dir int, name string, flush *host.Flush) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return failed("create it", err)
	}
	defer unix.Close(fd)
	for data, done := []byte(w.To[engine.Content]), 0; done < len(data); {
		n, err := unix.Pwrite(fd, data[done:], int64(done))
		if done += n; err != nil {
			return failed("write it", err)
		}
	}
	if err := w.setAccess(fd, true); err != nil {
		return err
	}
	if mtime, err := strconv.ParseInt(w.To[mtimeField], 10, 64); err == nil {
		times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(mtime)}
		if err := unix.UtimesNanoAt(dir, name, times, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return failed("set its time", err)
		}
	}
	return flush.Add(fd)
}

func (w *write) createLink(dir int, name string, _ *host.Flush) error {
	if err := unix.Symlinkat(w.To[targetField], dir, name); err != nil {
		return failed("create it", err)
	}
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || typeOf(&st) != typeSymlink {
		return errors.Join(errors.New("something else took the new link's place"), err)
	}
	return w.setAccess(fd, true)
}

// adjust sets the mode and owner of an existing path. Everything goes through one descriptor, so what
// was checked is what is changed.
func (w *write) adjust(dir int, name string, flush *host.Flush) error {
	// O_PATH opens a device or a pipe without waking it.
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	err = unix.Fstat(fd, &st)
	kind := typeOf(&st)
	switch {
	case err != nil:
		return err
	case kind == typeSymlink, w.To[engine.Type] != "" && kind != w.To[engine.Type]:
		return unix.ENOENT
	case linkedIn(dir, &st):
		return errLinked
	case kind == typeSpecial:
		return w.setAccess(fd, false)
	}
	opened, err := unix.Open(pathOf(fd), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(opened)
	if err := w.setAccess(opened, w.Changes(engine.Type)); err != nil {
		return err
	}
	return flush.Add(opened)
}

// pathOf names an open file. Following it leads to that very file, even if that is a link.
func pathOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// setAccess goes from owner to attributes to mode, because chown drops capabilities and setuid, and an
// ACL overwrites the mode.
func (w *write) setAccess(fd int, created bool) error {
	if created || changesOwner(w.Change) {
		uid, gid := parseID(w.To[ownerField]), parseID(w.To[groupField])
		if err := unix.Fchownat(fd, "", uid, gid, unix.AT_EMPTY_PATH); err != nil {
			return failed(fmt.Sprintf("set its owner to %d:%d", uid, gid), err)
		}
	}
	if xattrs, set := w.To[xattrsField]; set {
		if err := writeXattrs(pathOf(fd), xattrs); err != nil {
			return err
		}
	}
	if w.label != "" {
		if err := unix.Setxattr(pathOf(fd), labelXattr, []byte(w.label+"\x00"), 0); err != nil && !errors.Is(err, unix.ENOTSUP) {
			return failed("give it the SELinux label "+w.label, err)
		}
	}
	if w.To[modeField] == "" {
		return nil
	}
	mode := parseMode(w.To[modeField])
	err := unix.Fchmod(fd, mode)
	if errors.Is(err, unix.EBADF) { // It was opened with O_PATH.
		err = unix.Chmod(pathOf(fd), mode)
	}
	return failed("set its mode", err)
}

// parseID gives -1, which chown leaves alone, for an id that is not managed.
func parseID(id string) int {
	if n, err := strconv.Atoi(id); err == nil {
		return n
	}
	return -1
}
