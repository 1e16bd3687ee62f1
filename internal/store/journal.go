//go:build linux

package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	v1 "keelson.dev/keelson/api/v1"
)

// Step is what one resource was like before a change.
type Step struct {
	ID           string
	Before, Memo Fields
	On           string
	// OneWay says why undoing the change does not bring everything back.
	OneWay string
	Secret bool
}

// Batch is one durable addition to a journal.
type Batch struct {
	// Undo holds groups of steps, each for one driver, in the order in which they are applied.
	Undo [][]Step
	// Copies are kept for the user and never applied.
	Copies []Step
	// Actions are about to be run.
	Actions v1.OnChange
}

// Journal is the undo data of the transaction under way. It ends as part of the history.
type Journal struct {
	Entry   Entry
	Batches []Batch

	store *Store
	size  int64 // of what is durable
}

// Begin starts a transaction and numbers it. Nothing is written before the first Append.
func (s *Store) Begin(state *State, entry Entry) (*Journal, error) {
	ids, err := s.historyIDs()
	entry.ID = state.Last.ID + 1
	if len(ids) > 0 {
		entry.ID = max(entry.ID, ids[len(ids)-1]+1)
	}
	return &Journal{Entry: entry, store: s}, err
}

// Started reports whether anything is on disk.
func (j *Journal) Started() bool { return j.size > 0 }

// Append returns once the batch is durable.
func (j *Journal) Append(batch Batch) (err error) {
	var data []byte
	if j.size == 0 {
		data, err = appendFrame(newFile(), j.Entry)
	}
	if err == nil {
		data, err = appendFrame(data, batch)
	}
	if err == nil {
		err = j.write(data)
	}
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	j.Batches, j.size = append(j.Batches, batch), j.size+int64(len(data))
	return nil
}

func (j *Journal) write(data []byte) error {
	name := j.store.path(journalFile)
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err = f.WriteAt(data, j.size); err == nil {
		err = f.Sync()
	}
	if err == nil && j.size == 0 {
		err = syncDir(j.store.Dir)
	}
	if err != nil && j.size == 0 {
		_ = os.Remove(name)
	}
	return err
}

// Interrupted returns the journal that a killed run left, or nil.
func (s *Store) Interrupted() (*Journal, error) {
	j, err := s.readJournal(s.path(journalFile))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errTorn) {
		// A journal with no whole first frame was never synced, so nothing was changed under it.
		return nil, nil
	}
	return j, err
}

func (s *Store) readJournal(name string) (*Journal, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, advise(err)
	}
	j := &Journal{store: s}
	rest, err := firstFrame(data)
	if err == nil {
		rest, err = readFrame(rest, &j.Entry)
	}
	for err == nil {
		j.size = int64(len(data) - len(rest))
		var batch Batch
		if rest, err = readFrame(rest, &batch); errors.Is(err, errTorn) {
			return j, nil
		}
		j.Batches = append(j.Batches, batch)
	}
	return nil, unreadable(name, err)
}

// Finish moves the journal into the history, under its final entry.
func (j *Journal) Finish(entry Entry) error {
	s := j.store
	entry.Bytes = j.size
	if err := writeJSON(s.path(historyDir), entryName(entry.ID, entrySuffix), entry); err != nil {
		return err
	}
	if err := os.Rename(s.path(journalFile), s.path(historyDir, entryName(entry.ID, journalSuffix))); err != nil {
		return err
	}
	return syncDir(s.Dir)
}
