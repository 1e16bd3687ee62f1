//go:build linux

package rig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Files describes everything in the folders that tests manage: type, mode, owner, attributes and content.
func (h Host) Files() string {
	h.Helper()
	var lines []string
	for _, root := range []string{"/etc", "/home", "/mnt", "/opt", "/srv"} {
		err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if name == "/etc/alternatives" {
				return filepath.SkipDir
			} else if err != nil || name == "/etc/ld.so.cache" {
				return err
			}
			info, err := entry.Info()
			if err == nil {
				lines = append(lines, describe(name, info))
			}
			return err
		})
		if err != nil {
			h.Fatal(err)
		}
	}
	return strings.Join(lines, "\n")
}

func describe(name string, info fs.FileInfo) string {
	st := info.Sys().(*syscall.Stat_t)
	line := fmt.Sprintf("%s %s %d:%d", name, info.Mode(), st.Uid, st.Gid)
	if info.Mode().IsRegular() {
		content, _ := os.ReadFile(name)
		line += fmt.Sprintf(" %q", content)
	} else if target, err := os.Readlink(name); err == nil {
		line += " -> " + target
	}
	buffer := make([]byte, 4096)
	size, _ := unix.Llistxattr(name, buffer)
	words := []string{line}
	for _, attribute := range slices.Sorted(strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00")) {
		if size, err := unix.Lgetxattr(name, attribute, buffer); err == nil {
			words = append(words, fmt.Sprintf("%s=%q", attribute, buffer[:size]))
		}
	}
	return strings.Join(words, " ")
}
