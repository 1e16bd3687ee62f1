//go:build linux

package user

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/engine"
)

// Apply implements engine.Driver. A kill can come between any two files, so an undo sets all that it can.
func (Kind) Apply(ctx context.Context, changes []*engine.Change) error {
	users, groups := split(changes)
	// A home goes before its account does, so that a failure leaves no files to whoever gets the uid next.
	for _, c := range users {
		if c.Op == engine.OpRestore && c.To[engine.Type] == engine.Absent {
			if pid := processOf(c.Memo[memoID]); pid != "" {
				return c.Failed(fmt.Errorf("it still runs the process %s, so it cannot be deleted: end that, or set onRemoval: Lock", pid))
			}
		}
	}
	s := readSettings()
	if err := removeHomes(ctx, users, s); err != nil {
		return err
	}
	db, err := edit(ctx, users, groups, s)
	if err != nil {
		return err
	}
	return makeHomes(ctx, db, users, s)
}

func edit(ctx context.Context, users, groups []*engine.Change, s settings) (*database, error) {
	held, err := lock(ctx)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	db, err := readDatabase()
	if err != nil {
		return nil, err
	}
	all := slices.Concat(groups, users)
	db.restoreRows(all)
	for _, c := range all {
		switch name, gone := strings.TrimPrefix(c.Key, groupPrefix), c.To[engine.Type] == engine.Absent; {
		case isGroup(c) && gone:
			db.group.remove(name)
			db.gshadow.remove(name)
		case isGroup(c) && c.To[gidField] != "":
			err = db.addGroup(name, c.To[gidField])
		case isGroup(c), len(c.To) == 0:
		case gone:
			db.removeUser(c)
		case c.Op == engine.OpSet && c.From[engine.Type] == engine.Absent:
			err = db.addUser(c, s)
		}
		if err != nil {
			return nil, c.Failed(err)
		}
	}
	// One user may join the group of another that is new.
	for _, c := range users {
		if db.passwd.get(c.Key) != nil {
			db.update(c)
		}
	}
	return db, db.save(ctx, all[0].Op == engine.OpUndo)
}

var errRaced = errors.New("another program has just taken its name or id: try again")

func (db *database) addGroup(name, gid string) error {
	if r := db.group.withID(gid); r != nil && r[0] == name {
		return nil
	} else if r != nil || db.group.byName[name] != nil {
		return errRaced
	}
	db.group.add(name, "x", gid, "")
	db.gshadow.remove(name) // A line that has outlived its group must not give the new one a password or members.
	db.gshadow.add(name, "!", "", "")
	return nil
}

// addUser gives the password no age limit: PAM would otherwise ask a user who only has keys to change it one day.
func (db *database) addUser(c *engine.Change, s settings) error {
	if db.passwd.byName[c.Key] != nil || db.passwd.withID(c.To[uidField]) != nil {
		return errRaced
	}
	if gid := c.Memo[memoGroup]; gid != "" {
		if err := db.addGroup(c.Key, gid); err != nil {
			return err
		}
	}
	const noGroup = "65534" // until update finds the primary group
	db.passwd.add(c.Key, "x", c.To[uidField], cmp.Or(c.Memo[memoGroup], noGroup), "", c.To[homeField], c.To[shellField])
	db.shadow.remove(c.Key) // A line that has outlived its account must not give the new one a password.
	db.shadow.add(c.Key, noPassword, today(), "", "", "", "", "", "")
	if c.Memo[memoSystem] == "" {
		db.addRanges(c.Key, s)
	}
	return nil
}

func (db *database) removeUser(c *engine.Change) {
	for _, group := range db.groupsOf(c.Key) {
		db.setMember(group, c.Key, false)
	}
	for _, t := range db.ownTables(c) {
		t.remove(c.Key)
	}
}

func (db *database) update(c *engine.Change) {
	locked, columns := cmp.Or(c.To[engine.Type], db.account(c.Key)[engine.Type]) == typeLocked, db.columns(c.Key)
	for field, value := range c.To {
		if group, ok := strings.CutPrefix(field, memberPrefix); ok {
			db.setMember(group, c.Key, value == yes)
		} else if at, ok := columns[field]; ok && value == blank {
			at.row[at.index] = ""
		} else if ok && value != "" {
			at.row[at.index] = value
		} else if gid := db.gidOf(value); field == primaryField && gid != "" {
			db.passwd.get(c.Key)[gidColumn] = gid
		}
	}
	if r := db.shadow.get(c.Key); r != nil {
		if r[passwordColumn], _ = unlocked(r[passwordColumn]); locked && c.Memo[memoHome] == "" {
			r[passwordColumn] = lockMark + foundMark + r[passwordColumn]
		} else if locked {
			r[passwordColumn] = lockMark + r[passwordColumn]
		}
	}
}

// processOf returns the id of a process that a user runs, or "".
func processOf(uid string) string {
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if e.Name()[0] > '9' {
			continue
		}
		status, _ := os.ReadFile("/proc/" + e.Name() + "/status") // It may have ended.
		if strings.Contains(string(status), "\nUid:\t"+uid+"\t") && !strings.Contains(string(status), "\nState:\tZ") {
			return e.Name()
		}
	}
	return ""
}
