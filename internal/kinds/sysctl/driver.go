//go:build linux

package sysctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/host"
)

var _ engine.Driver = Kind{}

// Layout implements engine.Driver.
func (Kind) Layout() engine.Layout { return engine.Flat }

// Inspect implements engine.Driver.
func (Kind) Inspect(_ context.Context, changes []*engine.Change) {
	var links host.Links
	defer links.Close()
	var keys reader
	defer keys.close()
	released, byKey := map[string]bool{}, make(map[string]*engine.Change, len(changes))
	for _, c := range changes {
		follow(c, changes)
		if inspect(c, &keys); c.Released != "" {
			released[c.Group] = true
		}
		if k, perLink := parseLinkKey(c.Key); perLink {
			c.Memo = links.Memo(k.link, c.Memo)
		}
		byKey[c.Key] = c
	}
	for _, c := range changes {
		inherit(c, byKey)
		// What was saved only for a key that stays as it is stays too.
		if released[c.Group] && c.Op == engine.OpRestore && c.Record.Managed == "" {
			c.To = nil
		}
	}
}

// Moved implements engine.Mover.
func (Kind) Moved(key string, memo engine.Fields, links *host.Links) string {
	k, perLink := parseLinkKey(key)
	if !perLink {
		return key
	}
	k.link = links.Name(k.link, memo)
	return k.String()
}

func inspect(c *engine.Change, keys *reader) {
	have, err := keys.read(c.Key)
	switch {
	case host.Missing(err):
		c.Missing = missingError(c.Key)
		return
	case errors.Is(err, unix.EISDIR):
		c.Err = errors.New("it is a directory of keys: name one of them, or use a glob")
		return
	case err != nil:
		c.Err = fmt.Errorf("it cannot be read (%w), so there would be no original to restore", err)
		return
	}
	c.From, c.Group = engine.Fields{valueField: have}, groupOf(c.Key)
	c.Hint = "the kernel rounds or limits this value, or another key changes it: declare what it reads back"
	if _, set := c.To[valueField]; !set {
		return
	}
	want := complete(c.Key, c.To[valueField], have)
	if c.Put(valueField, want); want != have {
		check(c, have, want)
	}
}

// check deals with the keys that cannot simply be written.
func check(c *engine.Change, have, want string) {
	_, paired := pairOf(c.Key)
	wanted := c.Wanted(valueField)
	switch {
	case !wanted && paired && c.Op == engine.OpSet:
		c.To = nil // Its partner is declared, and decides both.
	case !wanted && locks(c.Key, have):
		c.Release("the kernel keeps this value until the next boot")
	case !wanted && c.Op != engine.OpUndo && clusterNeeds(c.Key) && want == "0" && host.OnKubernetesNode():
		c.Release("left at " + have + " until the next boot, because the pods on this Kubernetes node need it")
	case locks(c.Key, have):
		c.Err = errors.New("the kernel keeps its value, " + have + ", until the next boot")
	case locks(c.Key, want):
		c.OneWay = "the kernel keeps this value until the next boot"
	default:
		if c.Err = writable(c.Key); wanted && !paired && len(sideEffects(c.Key)) > 0 {
			c.Notes = append(c.Notes, "the kernel also sets "+strings.Join(sideEffects(c.Key), " and "))
		}
	}
}

func writable(key string) error {
	if info, err := os.Stat(pathOf(key)); err == nil && info.Mode()&0o200 == 0 {
		return errors.New("the kernel does not let this key be changed, or not from inside a container")
	}
	if err := unix.Access(pathOf(key), unix.W_OK); errors.Is(err, unix.EROFS) || errors.Is(err, unix.EACCES) && os.Geteuid() == 0 {
		return errors.New("it is read-only here: a container can change only the keys of its own namespaces")
	}
	return nil
}

// missingError works out its hint only when it is shown.
type missingError string

func (e missingError) Error() string {
	key := string(e)
	text, optional := "this kernel has no such key", "write -"+key+" to skip it where it is missing"
	if module := moduleFor(key); module != "" {
		return fmt.Sprintf("%s: add %s to modules, or %s", text, module, optional)
	}
	if k, perLink := parseLinkKey(key); perLink && !host.Exists(pathOf(k.table)+"/"+k.link) {
		return fmt.Sprintf("this host has no link named %s: %s", k.link, optional)
	}
	dot := strings.LastIndex(key, ".")
	siblings := existing(key[:dot] + ".*")
	for i := range siblings {
		siblings[i] = siblings[i][dot+1:]
	}
	if near := finding.Closest(key[dot+1:], siblings); near != "" {
		return fmt.Sprintf("%s: did you mean %s? If not, %s", text, key[:dot+1]+near, optional)
	}
	return text + ": " + optional
}

// Apply implements engine.Driver. Keys that bound each other can be written in one order only, so the
// whole list is gone through again for as long as that leaves fewer failures.
func (Kind) Apply(_ context.Context, changes []*engine.Change) error {
	ordered := slices.DeleteFunc(slices.Clone(changes), func(c *engine.Change) bool { return len(c.To) == 0 })
	slices.SortStableFunc(ordered, func(a, b *engine.Change) int { return phase(a.Key, a.To[valueField]) - phase(b.Key, b.To[valueField]) })
	for before := len(ordered) + 1; ; {
		var failures []error
		for _, c := range ordered {
			if err := set(c.Key, c.To[valueField]); err != nil {
				failures = append(failures, c.Failed(err))
			}
		}
		if len(failures) == 0 {
			return nil
		} else if len(failures) >= before {
			return failures[0]
		}
		before = len(failures)
	}
}

func set(key, value string) error {
	have, err := read(key)
	if host.Missing(err) || err == nil && have == value {
		return nil // A link that vanished is noticed when the change is read back.
	}
	if p, _ := pairOf(key); p.exclusive && key == p.fine && value == "0" {
		// The kernel refuses 0 here. It zeroes the key itself when the ratio changes.
		ratio, err := read(p.coarse)
		return errors.Join(err, write(p.coarse, "1"), write(p.coarse, "2"), write(p.coarse, ratio))
	}
	return write(key, value)
}
