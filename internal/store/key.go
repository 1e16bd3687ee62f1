//go:build linux

package store

import (
	"errors"
	"io/fs"
)

const keyFile = "key.json"

// Key returns a node's private key, which it makes the first time. Hosts that are cloned from one disk
// have other names, and so do not share a key.
func (s *Store) Key(node string, generate func() ([]byte, error)) ([]byte, error) {
	keys, err := readJSON[map[string][]byte](s.path(keyFile))
	if keys[node] != nil || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return keys[node], err
	}
	key, err := generate()
	if err == nil {
		err = s.Create()
	}
	if err != nil {
		return nil, err
	}
	return key, writeJSON(s.Dir, keyFile, map[string][]byte{node: key})
}
