//go:build unix

package config

import (
	"io/fs"
	"syscall"
)

// stamp narrows the search for a file, which os.SameFile can only compare with one other.
func stamp(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
