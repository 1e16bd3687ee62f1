//go:build linux

package sandbox

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// pack streams files through a pipe, because the sandbox's root may not be allowed to read them.
func pack(files map[string]string) (*os.File, <-chan error, error) {
	r, w, err := os.Pipe()
	done := make(chan error, 1)
	if err != nil {
		return nil, nil, err
	}
	go func() {
		archive := tar.NewWriter(w)
		var err error
		for to, from := range files {
			err = errors.Join(err, filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				return packFile(archive, name, to+strings.TrimPrefix(name, filepath.Clean(from)))
			}))
		}
		done <- errors.Join(err, archive.Close(), w.Close())
	}()
	return r, done, nil
}

func packFile(archive *tar.Writer, from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err == nil {
		err = archive.WriteHeader(&tar.Header{Name: to, Size: info.Size(), Mode: int64(info.Mode().Perm() | 0o644)})
	}
	if err == nil {
		_, err = io.Copy(archive, f)
	}
	return err
}

func unpack(from io.Reader) error {
	for archive := tar.NewReader(from); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(archive)
		if err = errors.Join(err, os.MkdirAll(filepath.Dir(header.Name), 0o755)); err != nil {
			return err
		}
		if err := os.WriteFile(header.Name, data, fs.FileMode(header.Mode)); err != nil {
			return err
		}
	}
}
