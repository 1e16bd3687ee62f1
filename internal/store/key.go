//go:build linux

package store

import (
	"errors"
	"io/fs"
)

const keyFile = "key.json"

// Key returns the host's private key, which it makes the first time.
func (s *Store) Key(generate func() ([]byte, error)) ([]byte, error) {
	key, err := readJSON[[]byte](s.path(keyFile))
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if key, err = generate(); err == nil {
		err = s.Create()
	}
	if err != nil {
		return nil, err
	}
	return key, writeJSON(s.Dir, keyFile, key)
}
