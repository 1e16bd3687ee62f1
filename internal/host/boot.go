//go:build linux

package host

import (
	"bytes"
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// BootID changes with every boot.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // With no /proc, all boots are one.
	return string(bytes.TrimSpace(id))
}

// SinceBoot is a clock that all processes share, and that setting the time does not move.
func SinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano())
}

// KernelRelease returns that of the running kernel, as uname -r shows it.
func KernelRelease() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad address.
	return unix.ByteSliceToString(name.Release[:])
}

// Starting reports whether the host is still booting.
func Starting(ctx context.Context) bool {
	state := SystemState(ctx)
	return state == "initializing" || state == "starting"
}
