// Package sysctl manages kernel parameters, live in /proc/sys and for the next boot in sysctl.d.
package sysctl

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// Kind is the sysctl kind.
type Kind struct{}

// Name implements config.Kind.
func (Kind) Name() string { return "sysctl" }

// Value is an item's spec, spelt as the kernel would show it.
type Value string

func (v Value) String() string { return string(v) }

// Declare implements config.Kind.
func (k Kind) Declare(c *config.Checker, spec *v1.NodeConfigSpec, at *config.Path) {
	at = at.Field("sysctls")
	for _, typed := range slices.Sorted(maps.Keys(spec.Sysctls)) {
		at, value := at.Field(typed), strings.TrimSpace(string(spec.Sysctls[typed]))
		name, optional := strings.CutPrefix(typed, "-")
		key := c.Key(at, k, name)
		switch {
		case key == "", c.Failed(at), !c.Line(at, value):
		case IsAction(key):
			c.Errorf(at, "writing %s is an action, and leaves no value to keep or restore", key).Hintf("remove it")
		case formatOf(key) == numbers && exponent(value) != "":
			c.Errorf(at, "the kernel does not read %s, which is what Helm makes of a large number", exponent(value)).
				Hintf("write all the digits, in quotes")
		default:
			if rival := rivalFor(key); rival != "" {
				c.Warnf(at, "%s sets this key too", rival).Hintf("set it there, or tell that program to leave it alone")
			}
			c.Add(&config.Item{Kind: k.Name(), Key: key, Spec: Value(canonical(key, value)), Optional: optional, At: at})
		}
	}
}

func exponent(value string) string {
	for field := range strings.FieldsSeq(value) {
		if _, err := strconv.ParseFloat(field, 64); err == nil && strings.ContainsAny(field, "eE") {
			return field
		}
	}
	return ""
}
