//go:build linux

package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const watchLockFile = "watch.lock"

// Trouble is a resource that a watch repairs ever more rarely.
type Trouble struct {
	ID string `json:"id"`
	// Contested says that another program keeps changing it back. Otherwise repairing it fails.
	Contested bool      `json:"contested,omitempty"`
	Error     string    `json:"error,omitempty"`
	NextTry   time.Time `json:"nextTry"`
}

// ClaimWatch makes the caller the folder's only watch.
func (s *Store) ClaimWatch() (release func(), err error) {
	f, err := os.OpenFile(s.path(watchLockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, advise(err)
	}
	// Unlike flock, this kind of lock can be looked at without being taken.
	if err = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		err = fmt.Errorf("another keelson is watching %s already", s.Dir)
	} else {
		err = os.RemoveAll(s.path(watchFile))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return func() { _ = f.Close() }, nil
}

// SetTroubles publishes the running watch's troubles.
func (s *Store) SetTroubles(troubles []Trouble) error { return writeJSON(s.Dir, watchFile, troubles) }

// Watch reports whether a watch is running, and its troubles.
func (s *Store) Watch() (running bool, troubles []Trouble, err error) {
	f, err := os.Open(s.path(watchLockFile))
	if err == nil {
		defer f.Close()
		lock := unix.Flock_t{Type: unix.F_RDLCK}
		err = unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &lock)
		if running = err == nil && lock.Type != unix.F_UNLCK; running {
			troubles, err = readJSON[[]Trouble](s.path(watchFile))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return running, troubles, err
}
