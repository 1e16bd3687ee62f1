//go:build linux

package ceph

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"
)

const (
	// ExclusiveLock is the feature that every writable image needs.
	ExclusiveLock = "exclusive-lock"
	// briefFence lets a command that deletes break the lock of an earlier one that was killed, which never comes back.
	briefFence = "--rbd_blocklist_expire_seconds=0"
)

// ErrInUse says that a live client has an image open for writing.
var ErrInUse = errors.New("in use")

// CheckIdle fails with ErrInUse while a client watches the image. Ceph drops a watch that has been silent for 30 seconds.
// Since Linux 5.5 a read-only mapping has none.
func (i Image) CheckIdle(ctx context.Context) error {
	var status struct{ Watchers []struct{ Address string } }
	if err := i.query(ctx, &status, "status", i.String()); err != nil || len(status.Watchers) == 0 {
		return err
	}
	return fmt.Errorf("%s is %w by the client at %s", i, ErrInUse, status.Watchers[0].Address)
}

// TakeOver readies an idle image for a new writer.
func (i Image) TakeOver(ctx context.Context, info Info) error {
	if err := i.fenceDead(ctx); err != nil || slices.Contains(info.Features, ExclusiveLock) {
		return err
	}
	return i.rbd(ctx, "feature", "enable", i.String(), ExclusiveLock)
}

// fenceDead shuts a dead holder of the lock out of the cluster, and fails with ErrInUse unless the image is idle. The
// kernel would fence it for only an hour. In Ceph 16, commands other than "lock rm" fail with EINVAL when told a longer time.
func (i Image) fenceDead(ctx context.Context) error {
	// The locks are read first: a client watches before it locks, so one that is listed here and idle below is dead.
	var locks []struct{ ID, Locker, Address string }
	if err := i.query(ctx, &locks, "lock", "ls", i.String()); err != nil {
		return err
	}
	if err := i.CheckIdle(ctx); err != nil {
		return err
	}
	for _, lock := range locks {
		// These are the exclusive lock's own, and those of kubelet's former rbd plugin.
		if !strings.HasPrefix(lock.ID, "auto ") && !strings.HasPrefix(lock.ID, "kubelet_lock_magic_") {
			return fmt.Errorf("%s is %w: someone locked it as %q, which \"rbd lock rm\" undoes", i, ErrInUse, lock.ID)
		}
		if err := ignoreMissing(i.rbd(ctx, "lock", "rm", i.String(), lock.ID, lock.Locker)); err != nil {
			return fmt.Errorf("fencing the last writer of %s: %w", i, err)
		}
		slog.Info("fenced the last writer", "image", i.String(), "client", lock.Address)
	}
	return nil
}

// Map gives the image a device. A writable one holds the lock until it is unmapped.
func (i Image) Map(ctx context.Context, readOnly bool) error {
	// With noshare each device is a client of its own, so fencing one leaves the others be. udev's events do not reach a pod.
	options := "noshare,noudev,exclusive"
	if readOnly {
		options = "noshare,noudev,ro"
	}
	// The kernel speaks the first protocol unless told otherwise.
	if secondProtocol(i.monitors) {
		options += ",ms_mode=prefer-crc"
	}
	err := i.rbd(ctx, "device", "map", "--options="+options, i.String())
	if errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%s is %w by a client that keeps its lock: %w", i, ErrInUse, err)
	}
	return err
}

// Unmap fails while the device is open. It needs no key.
func Unmap(ctx context.Context, device string) error {
	_, err := Client{}.run(ctx, quick, "rbd", "--conf", "/dev/null", "device", "unmap", "--options=noudev", device)
	return err
}
