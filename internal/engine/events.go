//go:build linux

package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/host"
)

// listener waits for everything that can be drift, in one poll. It speaks inotify itself, because only
// IN_CLOSE_WRITE says that a writer is done, so that what it wrote can be kept; fsnotify hides that event.
type listener struct {
	inotify, links, mounts, stop int

	dirs    map[int32]string
	watched map[string]bool
	buffer  []byte
}

// news is what happened since the last wait.
type news struct {
	events Event
	// changed holds paths that are ready to be looked at, and busy those that may still be written to.
	changed, busy []string
	// everything says that a watched directory has moved, or that events were lost.
	everything bool
}

const (
	entryEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	allEvents   = entryEvents | unix.IN_ATTRIB | unix.IN_MODIFY | unix.IN_CLOSE_WRITE
)

func listen() (*listener, error) {
	l := &listener{buffer: make([]byte, 64<<10)}
	var errs [5]error
	l.inotify, errs[0] = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	l.mounts, errs[1] = unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	l.stop, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	l.links, errs[3] = unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	errs[4] = unix.Bind(l.links, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_LINK})
	if err := errors.Join(errs[:]...); err != nil {
		l.close()
		return nil, fmt.Errorf("listen for changes to the host: %w", err)
	}
	return l, nil
}

func (l *listener) close() {
	for _, fd := range []int{l.inotify, l.links, l.mounts, l.stop} {
		_ = unix.Close(fd)
	}
}

// watch makes these the watched directories. Those above them are watched for being moved or removed.
// It reports whether any was not watched before, in which case a change may have been missed.
func (l *listener) watch(dirs map[string]bool) (added bool, err error) {
	masks := map[string]uint32{}
	for dir := range dirs {
		for masks[dir] = allEvents; dir != "/"; {
			dir = path.Dir(dir)
			masks[dir] |= entryEvents
		}
	}
	old := l.dirs
	l.dirs, l.watched = map[int32]string{}, map[string]bool{}
	for dir, mask := range masks {
		l.watched[dir] = true
		wd, watchErr := unix.InotifyAddWatch(l.inotify, dir, mask|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
		if watchErr == nil {
			l.dirs[int32(wd)], added = dir, added || old[int32(wd)] == ""
		} else if !host.Missing(watchErr) {
			err = fmt.Errorf("cannot watch %s, so drift there is found late; see fs.inotify.max_user_watches: %w", dir, watchErr)
		}
	}
	for wd := range old {
		if l.dirs[wd] == "" {
			_, _ = unix.InotifyRmWatch(l.inotify, uint32(wd))
		}
	}
	return added, err
}

// wait returns when there is news, the time is up or the context ends.
func (l *listener) wait(ctx context.Context, timeout time.Duration) (n news, err error) {
	defer context.AfterFunc(ctx, func() { _, _ = unix.Write(l.stop, []byte{1, 0, 0, 0, 0, 0, 0, 0}) })()
	fds := []unix.PollFd{
		{Fd: int32(l.inotify), Events: unix.POLLIN}, {Fd: int32(l.links), Events: unix.POLLIN},
		{Fd: int32(l.mounts), Events: unix.POLLPRI}, {Fd: int32(l.stop), Events: unix.POLLIN},
	}
	if _, err := unix.Poll(fds, int(max(0, timeout+time.Millisecond).Milliseconds())); err != nil && !errors.Is(err, unix.EINTR) {
		return n, err
	}
	if fds[0].Revents != 0 {
		size, _ := unix.Read(l.inotify, l.buffer)
		l.parse(l.buffer[:max(size, 0)], &n)
	}
	if fds[1].Revents != 0 {
		// The messages are not read: the links are listed afresh, which also covers an overrun.
		for n.events |= EventLinks; err == nil; {
			_, err = unix.Read(l.links, l.buffer)
		}
	}
	if fds[2].Revents != 0 {
		n.events |= EventMounts
	}
	return n, nil
}

func (l *listener) parse(events []byte, n *news) {
	for len(events) >= unix.SizeofInotifyEvent {
		wd, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := path.Join(l.dirs[wd], string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))
		switch events = events[end:]; {
		case mask&unix.IN_Q_OVERFLOW != 0, mask&unix.IN_IGNORED != 0 && l.dirs[wd] != "", mask&entryEvents != 0 && l.watched[name]:
			n.everything = true
		case mask&(unix.IN_MODIFY|unix.IN_CREATE) != 0 && mask&unix.IN_ISDIR == 0:
			n.busy = append(n.busy, name)
		default:
			n.changed = append(n.changed, name)
		}
	}
}
