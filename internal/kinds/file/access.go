//go:build linux

package file

import (
	"errors"
	"net/url"
	"strconv"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/store"
)

const (
	setID           = unix.S_ISUID | unix.S_ISGID
	capabilityXattr = "security.capability"
)

// inspectAccess is for a path of which only the mode and owner are managed.
func (o *observer) inspectAccess(c *engine.Change, kind string) (err error) {
	if kind == engine.Absent || kind == typeSymlink {
		c.Missing = errors.New("it does not exist: set optional: true to skip it where it is missing")
		return nil
	}
	if c.From = o.access(); !c.Unsaved && c.Op == engine.OpSet && !c.Differs() {
		return nil
	}
	if c.From[xattrsField], err = o.xattrs(); err == nil && kind == typeFile {
		err = o.inspectPrivilege(c)
	} else if _, set := c.To[privilegeField]; set {
		c.Put(privilegeField, "")
	}
	switch {
	case err != nil, !c.Differs(), !linkedIn(o.fd, &o.stat):
	case c.Want != nil && !c.Want.Optional:
		return errLinked
	default:
		c.Release(errLinked.Error())
	}
	return err
}

// inspectPrivilege deals with what chown takes from a program. That comes back only for the very content
// that had it, because in between another user may have owned the file or its directory.
func (o *observer) inspectPrivilege(c *engine.Change) error {
	original, restoring := c.To[privilegeField]
	saved, xattrs, mode := parseXattrs(original), parseXattrs(c.From[xattrsField]), o.stat.Mode
	digest := ""
	if privileged := mode&setID != 0 || xattrs.Has(capabilityXattr); privileged || original != "" {
		content, err := o.content("")
		if digest = store.Digest([]byte(content)); err != nil {
			return err
		} else if privileged {
			c.From[privilegeField] = url.Values{modeField: {formatMode(mode & setID)}, capabilityXattr: xattrs[capabilityXattr], engine.Content: {digest}}.Encode()
		}
	}
	if restoring {
		c.Put(privilegeField, c.From[privilegeField])
	}
	_, setsMode := c.To[modeField]
	switch same := original != "" && saved.Get(engine.Content) == digest; {
	case same && changesOwner(c):
		if !setsMode {
			c.Put(modeField, formatMode(mode|parseMode(saved.Get(modeField))))
		}
		xattrs[capabilityXattr] = saved[capabilityXattr]
		c.Put(xattrsField, xattrs.Encode())
	case !setsMode:
		dropSetID(c)
	case !same && !c.Wanted(modeField) && parseMode(c.To[modeField])&setID != 0 && (o.stat.Uid != 0 || host.SharedFD(o.fd)):
		c.Put(modeField, formatMode(parseMode(c.To[modeField])&^setID))
		c.Notes = append(c.Notes, "not made setuid or setgid again, because its content has changed and another user could have changed it")
	}
	return nil
}

func changesOwner(c *engine.Change) bool { return c.Changes(ownerField) || c.Changes(groupField) }

// dropSetID does what the kernel does on chown: a program does not stay setuid for its new owner.
func dropSetID(c *engine.Change) {
	if mode := parseMode(c.From[modeField]); changesOwner(c) && mode&setID != 0 {
		c.Put(modeField, formatMode(mode&^setID))
	}
}

func parseMode(mode string) uint32 {
	bits, _ := strconv.ParseUint(mode, 8, 32)
	return uint32(bits)
}
