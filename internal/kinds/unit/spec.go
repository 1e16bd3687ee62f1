// Package unit manages systemd units. Their files, masks and enablement links are paths like any other, so those work
// with no systemd running and come back exactly. Only whether a unit runs is a resource of its own.
package unit

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// Kind is the unit kind.
type Kind struct{}

// Name implements config.Kind.
func (Kind) Name() string { return "unit" }

// Key implements config.Kind.
func (Kind) Key(typed string) (string, error) { return config.UnitName(typed) }

// Spec is a unit's own settings, or one of its drop-ins.
type Spec struct {
	// DropIn is the file name of a drop-in, whose text is Content.
	DropIn, Content string
	Enabled, Masked *bool
	State           v1.UnitState
	// Restarts names the units that a change of Content restarts.
	Restarts []string

	name string
}

func is(setting *bool, value bool) bool { return setting != nil && *setting == value }

func (s *Spec) String() string {
	var parts []string
	for _, part := range []struct {
		said bool
		text string
	}{
		{s.Content != "", fmt.Sprintf("%d bytes", len(s.Content))}, {is(s.Enabled, true), "enabled"}, {is(s.Enabled, false), "disabled"},
		{is(s.Masked, true), "masked"}, {is(s.Masked, false), "unmasked"}, {s.State != "", strings.ToLower(string(s.State))},
		{s.Content != "" && s.Restarts == nil, "no restart"},
	} {
		if part.said {
			parts = append(parts, part.text)
		}
	}
	return strings.Join(parts, ", ")
}

// Text implements config.Texter.
func (s *Spec) Text() string { return s.Content }

// Actions implements config.Disrupter.
func (s *Spec) Actions(onChange v1.OnChange) v1.OnChange {
	if s.State == v1.UnitStopped {
		return config.MergeActions(onChange, v1.OnChange{Stop: []string{s.name}})
	}
	return config.MergeActions(onChange, v1.OnChange{Restart: s.Restarts})
}

// Declare implements config.Kind.
func (k Kind) Declare(c *config.Checker, spec *v1.NodeConfigSpec, at *config.Path) {
	for i := range spec.Units {
		u, at := &spec.Units[i], at.Field("units").Index(i)
		name := c.Key(at.Field("name"), k, u.Name)
		check(c, at, u, name)
		onChange := c.OnChange(at.Field("onChange"), u.OnChange)
		add := func(at *config.Path, part string, s *Spec) {
			if s.name = name; s.Content != "" && !is(u.RestartOnChange, false) {
				s.Restarts = readers(name)
			}
			c.Add(&config.Item{Kind: k.Name(), Key: name, Part: part, Spec: s, OnChange: onChange, Optional: u.Optional, At: at})
		}
		if own := (&Spec{Enabled: u.Enabled, Masked: u.Masked, State: u.State}); u.Content != nil {
			own.Content = checkText(c, at.Field("content"), *u.Content)
			add(at, "", own)
		} else if own.String() != "" {
			add(at, "", own)
		} else if len(u.DropIns) == 0 {
			c.Errorf(at, "says nothing of the unit").Hintf("give content, dropIns, enabled, masked or state")
		}
		for _, typed := range slices.Sorted(maps.Keys(u.DropIns)) {
			at, file := at.Field("dropIns").Field(typed), strings.TrimSuffix(typed, ".conf")+".conf"
			if len(file) > maxDropInName || !dropInName.MatchString(file) {
				c.Errorf(at, "%q is not a drop-in's name", typed).Hintf("use letters, digits, dashes, dots and underscores, such as 10-limits.conf")
			}
			add(at, "dropIns."+file, &Spec{DropIn: file, Content: checkText(c, at, u.DropIns[typed])})
		}
	}
}

const maxDropInName = 246

var dropInName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@:-]*\.conf$`)

func check(c *config.Checker, at *config.Path, u *v1.Unit, name string) {
	c.OneOf(at.Field("state"), string(u.State), string(v1.UnitStarted), string(v1.UnitStopped))
	switch kind := path.Ext(name); {
	case strings.HasPrefix(name, "keelson-guard"), strings.HasPrefix(name, "keelson-scripts"):
		c.Errorf(at.Field("name"), "%s is Keelson's own", name).Hintf("pick another name")
	case is(u.Masked, true) && (u.Content != nil || is(u.Enabled, true) || u.State == v1.UnitStarted):
		c.Errorf(at.Field("masked"), "a masked unit cannot have content, be enabled or be started").Hintf("keep one or the other")
	case isTemplate(name) && u.State != "":
		c.Errorf(at.Field("state"), "a template does not run; its instances do").Hintf("add an entry such as %s", withInstance(name, "one"))
	case u.Content != nil && (kind == ".scope" || kind == ".device"):
		c.Errorf(at.Field("content"), "systemd reads no file for a %s unit", kind[1:]).Hintf("use dropIns")
	}
}

// checkText finds what systemd would only log and skip.
func checkText(c *config.Checker, at *config.Path, text string) string {
	settings, err := parse(text)
	if err != nil {
		c.Errorf(at, "%v", err).Hintf("write a section such as [Service], and then one Name=value on each line, in a block that starts with |")
	} else if len(settings) == 0 {
		c.Errorf(at, "holds no setting").Hintf("remove it; to keep a unit from starting, use masked")
	}
	return text
}

// readers returns what to restart for a unit's new text. Restarting the other types would unmount, or stop all that
// they hold, and they take their settings from the reload.
func readers(name string) []string {
	if isTemplate(name) {
		name = withInstance(name, "*")
	}
	switch stem, kind := strings.TrimSuffix(name, path.Ext(name)), path.Ext(name); kind {
	case ".service", ".timer", ".path":
		return []string{name}
	case ".socket": // systemd refuses to start a socket whose service is running.
		return []string{stem + ".service", name}
	}
	return nil
}
