//go:build linux

package file

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

// MaxReplacedBytes limits a file that is replaced or removed, because a copy of it is kept.
const MaxReplacedBytes = 256 << 20

// observer reads paths. It reuses its directory and its buffer from one to the next.
type observer struct {
	dir    host.Dir
	buffer []byte

	fd   int // of the directory
	name string
	stat unix.Stat_t
}

// find looks a path up and returns its type.
func (o *observer) find(key string) (kind string, err error) {
	if o.fd, o.name, err = o.dir.Of(key); err == nil {
		err = unix.Fstatat(o.fd, o.name, &o.stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	if host.Missing(err) {
		return engine.Absent, nil
	}
	return typeOf(&o.stat), err
}

func typeOf(st *unix.Stat_t) string {
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return typeFile
	case unix.S_IFDIR:
		return typeDirectory
	case unix.S_IFLNK:
		return typeSymlink
	}
	return typeSpecial
}

// access returns the mode and owner of what find found.
func (o *observer) access() engine.Fields {
	have := engine.Fields{ownerField: strconv.FormatUint(uint64(o.stat.Uid), 10), groupField: strconv.FormatUint(uint64(o.stat.Gid), 10)}
	if typeOf(&o.stat) != typeSymlink {
		have[modeField] = formatMode(o.stat.Mode)
	}
	return have
}

func formatMode(mode uint32) string { return strconv.FormatUint(uint64(mode&0o7777|0o10000), 8)[1:] }

// content reads the regular file that find found. It returns expected itself where that is equal.
func (o *observer) content(expected string) (string, error) {
	if o.stat.Size > MaxReplacedBytes {
		return "", fmt.Errorf("the file there is over %d MiB, too large to keep a copy of: move it away first", MaxReplacedBytes>>20)
	}
	// O_NONBLOCK is for a pipe that took the file's place a moment ago.
	fd, err := unix.Openat(o.fd, o.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	data := slices.Grow(o.buffer[:0], int(o.stat.Size)+1)
	for len(data) <= MaxReplacedBytes {
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return "", err
		}
		// The buffer has room to spare, so a read that ends at the known size has met the end.
		if data = data[:len(data)+n]; n == 0 || len(data) == int(o.stat.Size) {
			if o.buffer = data; string(data) == expected {
				return expected, nil
			}
			return string(data), nil
		}
		data = slices.Grow(data, 1)
	}
	return "", errors.New("the file there keeps growing")
}

func (o *observer) target() (string, error) {
	buffer := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(o.fd, o.name, buffer)
	return string(buffer[:max(n, 0)]), err
}

func (o *observer) xattrs() (string, error) {
	fd, err := unix.Openat(o.fd, o.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	return readXattrs(pathOf(fd))
}

// errLinked guards against a hard link to someone else's file, which would redirect a chown as a
// symbolic link would.
var errLinked = errors.New("it has other hard links, and a user other than root can write to its directory, so it is left alone")

func linkedIn(dir int, st *unix.Stat_t) bool {
	return st.Nlink > 1 && typeOf(st) != typeDirectory && host.SharedFD(dir)
}
