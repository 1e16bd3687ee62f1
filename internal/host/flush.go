//go:build linux

package host

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Flush makes a batch of writes durable. One syncfs is several times faster than an fsync for each
// file, but it waits for other programs' writes too, so it is used only when there are few of those.
type Flush struct {
	whole bool

	mu          sync.Mutex
	filesystems map[uint64]int
}

// NewFlush prepares for a number of writes. It must be called before them.
func NewFlush(writes int) *Flush {
	const few, kibPerWrite = 16, 32
	whole := writes > few && syncfsReportsErrors() && unwrittenKiB() < writes*kibPerWrite
	return &Flush{whole: whole, filesystems: map[uint64]int{}}
}

// Workers is how many goroutines should write. Many fsyncs at once share the disk's flushes.
func (f *Flush) Workers() int {
	if f.whole {
		return runtime.GOMAXPROCS(0)
	}
	return 16
}

// Add takes an open file or directory, whose changes are durable once Wait has returned.
func (f *Flush) Add(fd int) error {
	if !f.whole {
		// EINVAL comes from filesystems that have nothing to sync.
		if err := unix.Fsync(fd); !errors.Is(err, unix.EINVAL) {
			return os.NewSyscallError("fsync", err)
		}
		return nil
	}
	var st unix.Stat_t
	err := unix.Fstat(fd, &st)
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.filesystems[st.Dev]; err == nil && !known {
		f.filesystems[st.Dev], err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	}
	return err
}

// Wait returns when everything added so far is durable.
func (f *Flush) Wait() error {
	var errs []error
	for _, fd := range f.filesystems {
		errs = append(errs, os.NewSyscallError("syncfs", unix.Syncfs(fd)))
		_ = unix.Close(fd)
	}
	clear(f.filesystems)
	return errors.Join(errs...)
}

// Install puts one of Keelson's own files in place whole, and durably.
func Install(path string, mode fs.FileMode, content io.Reader) error {
	dir, temporary := filepath.Dir(path), path+".tmp"
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return errors.Join(os.Rename(temporary, path), SyncDir(dir), SyncDir(filepath.Dir(dir)))
}

// SyncDir makes a directory's entries durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// syncfsReportsErrors is true from Linux 5.8 on. Before that, syncfs hides failed writes.
func syncfsReportsErrors() bool {
	var major, minor int
	_, _ = fmt.Sscanf(KernelRelease(), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 8
}

func unwrittenKiB() (total int) {
	meminfo, _ := os.ReadFile("/proc/meminfo")
	for _, field := range []string{"\nDirty:", "\nWriteback:"} {
		var kib int
		_, rest, _ := strings.Cut(string(meminfo), field)
		_, _ = fmt.Sscan(rest, &kib)
		total += kib
	}
	return total
}

// Parallel splits items into runs of at least the given length, and works on the runs at once.
func Parallel[T any](items []T, workers, least int, work func(run []T) error) error {
	size := max(least, (len(items)+workers-1)/workers)
	if len(items) <= size {
		return work(items)
	}
	var group errgroup.Group
	for start := 0; start < len(items); start += size {
		group.Go(func() error { return work(items[start:min(start+size, len(items))]) })
	}
	return group.Wait()
}
