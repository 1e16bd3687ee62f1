//go:build linux

package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Bounds on the history. Repairs and failures are counted apart, so that a busy watch cannot push
// out what rollback needs.
const (
	MaxRevisions    = 20
	MaxOtherEntries = 100
	MaxHistoryBytes = 512 << 20
	// MaxListed limits the ids that one entry lists.
	MaxListed = 100
)

const entrySuffix, journalSuffix = ".json", ".journal"

// Outcome is how a transaction ended.
type Outcome string

// The outcomes.
const (
	Committed        Outcome = "committed"
	RolledBack       Outcome = "rolled back"
	PartlyRolledBack Outcome = "partly rolled back"
)

// Entry sums up a transaction.
type Entry struct {
	ID      int       `json:"id"`
	Time    time.Time `json:"time"`
	Command string    `json:"command"`
	Outcome Outcome   `json:"outcome"`
	Error   string    `json:"error,omitempty"`
	Changes int       `json:"changes"`
	Changed []string  `json:"changed,omitempty"`
	// Inputs is set on a revision: a transaction that changed what is declared.
	Inputs *Inputs `json:"inputs,omitempty"`
	// Previous is the revision that a rollback of this one leads to, and 0 for the unmanaged host.
	Previous int `json:"previous,omitempty"`
	// Bytes is the size of the copies that the transaction keeps.
	Bytes int64 `json:"bytes,omitempty"`
}

// Inputs are what a host was told.
type Inputs struct {
	// NodeName is the name that was used, and Named says that the user gave it.
	NodeName string `json:"nodeName"`
	Named    bool   `json:"named,omitempty"`
	// Labels are those that the user gave.
	Labels map[string]string `json:"labels,omitempty"`
	// Documents holds the digest of each document, by id.
	Documents map[string]string `json:"documents,omitempty"`
}

// Equal reports whether two inputs are the same.
func (i *Inputs) Equal(other *Inputs) bool {
	return other != nil && i.NodeName == other.NodeName && i.Named == other.Named &&
		maps.Equal(i.Labels, other.Labels) && maps.Equal(i.Documents, other.Documents)
}

func entryName(id int, suffix string) string { return fmt.Sprintf("%08d%s", id, suffix) }

func (s *Store) historyIDs() ([]int, error) {
	names, err := os.ReadDir(s.path(historyDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, advise(err)
	}
	var ids []int
	for _, name := range names {
		if id, err := strconv.Atoi(strings.TrimSuffix(name.Name(), entrySuffix)); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// History returns the entries that are kept, the oldest first.
func (s *Store) History() ([]Entry, error) {
	ids, err := s.historyIDs()
	entries := make([]Entry, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		entries[i], err = s.Entry(ids[i])
	}
	return entries, err
}

// Entry returns one entry.
func (s *Store) Entry(id int) (Entry, error) {
	entry, err := readJSON[Entry](s.path(historyDir, entryName(id, entrySuffix)))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("transaction %d is not in the history: keelson history lists those that are", id)
	}
	return entry, err
}

// Replaced returns what a past transaction found in the resources that it changed.
func (s *Store) Replaced(id int) ([]Step, error) {
	j, err := s.readJournal(s.path(historyDir, entryName(id, journalSuffix)))
	if err != nil {
		return nil, err
	}
	return j.Steps(), nil
}

// Prune drops the oldest entries beyond the bounds, and the blobs that nothing refers to any more.
// The two newest revisions and the newest other entry stay, whatever their size.
func (s *Store) Prune(state *State) error {
	entries, err := s.History()
	if err != nil {
		return err
	}
	used := map[string]bool{}
	use := func(digests map[string]string) {
		for _, digest := range digests {
			used[digest] = true
		}
	}
	var revisions, others int
	var bytes int64
	for _, entry := range slices.Backward(append(entries, state.Applied)) {
		keep := entry.ID == state.Applied.ID
		if bytes += entry.Bytes; entry.Inputs == nil && !keep {
			others++
			keep = others == 1 || others <= MaxOtherEntries && bytes <= MaxHistoryBytes
		} else if !keep {
			revisions++
			keep = revisions == 1 || revisions < MaxRevisions && bytes <= MaxHistoryBytes
		}
		if !keep {
			bytes -= entry.Bytes
			err = errors.Join(err, s.drop(entry.ID))
		} else if entry.Inputs != nil {
			use(entry.Inputs.Documents)
		}
	}
	for _, record := range state.Records {
		use(record.Blobs)
	}
	blobs, listErr := os.ReadDir(s.path(blobDir))
	for _, blob := range blobs {
		if !used[blob.Name()] {
			err = errors.Join(err, os.Remove(s.path(blobDir, blob.Name())))
		}
	}
	return errors.Join(err, listErr)
}

func (s *Store) drop(id int) error {
	if err := os.RemoveAll(s.path(historyDir, entryName(id, journalSuffix))); err != nil {
		return err
	}
	return os.Remove(s.path(historyDir, entryName(id, entrySuffix)))
}
