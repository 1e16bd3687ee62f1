//go:build linux

package sysctl

import (
	"slices"
	"strings"

	"keelson.dev/keelson/internal/engine"
)

// inherit deals with a link's key that may have its value from the default, or from the boot file.
func inherit(c *engine.Change, byKey map[string]*engine.Change) {
	k, perLink := parseLinkKey(c.Key)
	if !perLink || c.Memo == nil {
		return
	}
	k.link = "default"
	def := byKey[k.String()]
	managed := def != nil && def.Record != nil
	asDefault := managed && c.From[valueField] == def.From[valueField]
	switch {
	case c.Op == engine.OpRestore && c.Record.Managed == "" && c.Record.Item == (Kind{}).Name()+":"+k.String() && !asDefault:
		c.To = nil // Its value is someone else's.
	case c.Record != nil || c.Op != engine.OpSet:
	// With no Keelson, a new link would have had the default's original.
	case managed && (c.Appeared || def.Record.Item == c.Want.Item.ID()) && (asDefault || c.Wanted(valueField) && !c.Differs()):
		c.Original = def.Record.Original
	case c.Appeared && c.Wanted(valueField) && !c.Differs():
		if value, err := read(k.String()); err == nil {
			c.Original = engine.Fields{valueField: value}
		}
	}
}

// follow gives a key that is no longer declared the value that a declared one would have given it, as it
// will at the next boot, in place of its original.
func follow(c *engine.Change, all []*engine.Change) {
	if _, paired := pairOf(c.Key); paired || c.Op != engine.OpSet || len(c.To) == 0 || c.Wanted(valueField) || c.Want.Pin {
		return
	}
	for _, leader := range all {
		value := leader.To[valueField]
		if !leader.Wanted(valueField) || leader.Record != nil && leader.Record.Original[valueField] == value ||
			!slices.ContainsFunc(sideEffects(leader.Key), func(pattern string) bool { return Matches(pattern, c.Key) }) {
			continue
		}
		if strings.HasSuffix(c.Key, ".accept_redirects") {
			value = map[bool]string{true: "1", false: "0"}[value == "0"]
		}
		c.Put(valueField, value)
	}
}
