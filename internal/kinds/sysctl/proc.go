//go:build linux

package sysctl

import (
	"fmt"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// reader reads every key at every poll. It goes around os.File, which would take three times the system calls,
// and keeps the last key's directory open, because the way there costs more than the key.
type reader struct {
	dir string
	fd  int
}

func (r *reader) close() {
	if r.dir != "" {
		r.dir, _ = "", unix.Close(r.fd)
	}
}

func (r *reader) read(key string) (value string, err error) {
	dir, name := path.Split(pathOf(key))
	if dir != r.dir {
		r.close()
		if r.fd, err = unix.Open(dir, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return "", err
		}
		r.dir = dir
	}
	fd, err := unix.Openat(r.fd, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	// Most keys give their value only to a read from the start.
	for buffer := make([]byte, 256); ; buffer = make([]byte, 8*len(buffer)) {
		if n, err := unix.Pread(fd, buffer, 0); n < len(buffer)-32 {
			return canonical(key, strings.TrimSuffix(string(buffer[:max(n, 0)]), "\n")), err
		}
	}
}

func read(key string) (string, error) {
	var r reader
	defer r.close()
	return r.read(key)
}

func write(key, value string) error {
	fd, err := unix.Open(pathOf(key), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer unix.Close(fd)
		// One call: what the kernel leaves unread must not be sent again at another offset.
		_, err = unix.Pwrite(fd, []byte(value+"\n"), 0)
	}
	if err != nil {
		return fmt.Errorf("the kernel refuses the value %q: %w", value, err)
	}
	return nil
}
