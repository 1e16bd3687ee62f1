// Package module loads and blocks kernel modules, now and at boot.
package module

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

const maxName, maxOptions = 255, 1024

var (
	namePattern = regexp.MustCompile(`^\w[\w:.-]*$`)
	// modprobe.d has no escapes.
	optionPattern = regexp.MustCompile(`^\w[\w.-]*(=[\w.,:;=/+@%^~!*?-]+)?$`)
)

// Kind is the module kind.
type Kind struct {
	// answers holds what is slow to find out, for as long as the files that it came from stay the same.
	answers sync.Map
}

// Name implements config.Kind.
func (*Kind) Name() string { return "module" }

// Key implements config.Kind.
func (*Kind) Key(typed string) (string, error) {
	if len(typed) > maxName || !namePattern.MatchString(typed) || strings.HasSuffix(typed, ".ko") {
		return "", fmt.Errorf("%q is not a module's name, such as br_netfilter", typed)
	}
	return fold(typed), nil
}

// fold spells the name of a module or a parameter as the kernel does.
func fold(name string) string { return strings.ReplaceAll(name, "-", "_") }

// Spec is what an item asks of a module.
type Spec struct {
	// Options are in the order of their names, with a space between them.
	Options string
	Blocked bool
}

func (s Spec) String() string {
	switch {
	case s.Blocked:
		return "blocked"
	case s.Options != "":
		return "loaded with " + s.Options
	}
	return "loaded"
}

// Actions implements config.Disrupter. Only the host knows whether the module is in use.
func (s Spec) Actions(onChange v1.OnChange) v1.OnChange {
	onChange.Reboot = onChange.Reboot || s != Spec{}
	return onChange
}

// Declare implements config.Kind.
func (k *Kind) Declare(c *config.Checker, spec *v1.NodeConfigSpec, at *config.Path) {
	at = at.Field("modules")
	for i, m := range spec.Modules {
		at := at.Index(i)
		if m.Blocked && len(m.Options) > 0 {
			c.Errorf(at.Field("options"), "a blocked module takes no options").Hintf("remove them, or blocked")
		}
		c.Add(&config.Item{
			Kind: k.Name(), Key: c.Key(at.Field("name"), k, m.Name), Spec: Spec{checkOptions(c, at.Field("options"), m.Options), m.Blocked},
			Optional: m.Optional, OnChange: c.OnChange(at.Field("onChange"), m.OnChange), At: at,
		})
	}
}

func checkOptions(c *config.Checker, at *config.Path, typed []string) string {
	var options []string
	seen := map[string]bool{}
	for i, text := range typed {
		for option := range strings.FieldsSeq(text) {
			name, _, _ := strings.Cut(option, "=")
			if !optionPattern.MatchString(option) {
				c.Errorf(at.Index(i), "%q is not a module's option", option).Hintf("write name=value, with no quotes, spaces or backslashes in the value")
			} else if seen[fold(name)] {
				c.Errorf(at.Index(i), "%s is given twice", name).Hintf("keep one; the values of an array are separated by commas")
			}
			seen[fold(name)], options = true, append(options, fold(name)+option[len(name):])
		}
	}
	slices.Sort(options)
	joined := strings.Join(options, " ")
	if len(joined) > maxOptions {
		c.Errorf(at, "the options are longer than %d bytes", maxOptions)
	}
	return joined
}

// parseOptions returns options by name. As in the kernel, the last one wins, and a bare name turns a switch on.
func parseOptions(text string) map[string]string {
	options := map[string]string{}
	for option := range strings.FieldsSeq(text) {
		name, value, hasValue := strings.Cut(option, "=")
		if !hasValue {
			value = "1"
		}
		options[fold(name)] = strings.Trim(value, `"`)
	}
	return options
}
