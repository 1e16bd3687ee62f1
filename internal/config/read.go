package config

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/finding"
)

// MaxInputBytes limits all the inputs of one command together.
const MaxInputBytes = 32 << 20

// Input is the bytes of one file.
type Input struct {
	Name string
	Data []byte
}

// Read reads files, standard input for "-", and from folders, at any depth, the files that have one
// of the extensions and are not hidden.
func Read(names []string, stdin io.Reader, extensions ...string) ([]Input, error) {
	r := reader{extensions: extensions, left: MaxInputBytes, seen: map[uint64][]fs.FileInfo{}}
	for _, name := range names {
		if name == "-" {
			r.take("<stdin>", stdin, 0)
		} else {
			r.path(name, true)
		}
	}
	return r.inputs, r.findings.Err()
}

type reader struct {
	extensions []string
	left       int64
	seen       map[uint64][]fs.FileInfo
	inputs     []Input
	findings   finding.List
}

// first reports whether a file or folder is met for the first time, under any name.
func (r *reader) first(info fs.FileInfo) bool {
	key := stamp(info)
	if slices.ContainsFunc(r.seen[key], func(old fs.FileInfo) bool { return os.SameFile(old, info) }) {
		return false
	}
	r.seen[key] = append(r.seen[key], info)
	return true
}

func (r *reader) path(name string, named bool) {
	wanted := named || slices.Contains(r.extensions, strings.ToLower(filepath.Ext(name)))
	info, err := os.Stat(name)
	switch {
	case err != nil && wanted:
		r.fail(name, err)
	case err != nil || !wanted && !info.IsDir() || r.left < 0:
	case !named && !info.IsDir() && !info.Mode().IsRegular(), !r.first(info):
	case info.IsDir():
		r.folder(name)
	default:
		r.file(name, info.Size())
	}
}

func (r *reader) folder(name string) {
	entries, err := os.ReadDir(name)
	if err != nil {
		r.fail(name, err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			r.path(filepath.Join(name, entry.Name()), false)
		}
	}
}

func (r *reader) file(name string, size int64) {
	f, err := os.Open(name)
	if err != nil {
		r.fail(name, err)
		return
	}
	defer f.Close()
	r.take(name, f, size)
}

func (r *reader) take(name string, from io.Reader, size int64) {
	var data []byte
	var err error
	if size <= r.left {
		data, err = io.ReadAll(io.LimitReader(from, r.left+1))
	}
	r.left -= max(size, int64(len(data)))
	switch {
	case err != nil:
		r.fail(name, err)
	case r.left < 0:
		r.findings.Errorf(finding.Position{File: name}, "the input is over the limit of %d MiB", MaxInputBytes>>20).
			Hintf("apply it in parts, and ship large files as packages")
	default:
		r.inputs = append(r.inputs, Input{Name: name, Data: data})
	}
}

func (r *reader) fail(name string, err error) {
	r.findings.Errorf(finding.Position{File: name}, "cannot be read: %v", cmp.Or(errors.Unwrap(err), err))
}
