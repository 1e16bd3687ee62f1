// Package script runs users' scripts on the host. A process of its own supervises each, and records how it ended,
// so a script outlives the agent that started it.
package script

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

// Kind is the script kind.
type Kind struct{}

// Name implements config.Kind.
func (Kind) Name() string { return "script" }

var scriptName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

// Key implements config.Kind.
func (Kind) Key(typed string) (string, error) {
	const maxName = 128
	if len(typed) > maxName || !scriptName.MatchString(typed) {
		return "", fmt.Errorf("%q is not a script's name: use at most %d letters, digits, dashes, dots and underscores, such as 10-setup", typed, maxName)
	}
	return typed, nil
}

// Spec is what a script item asks for.
type Spec struct {
	Run, Undo string
	Args      []string
	// Env and Secrets hold NAME=value. They get the values of From when the item is resolved.
	Env, Secrets []string
	From         map[string]config.Reference

	AtBoot, Continue                             bool
	Interval, Timeout, RetryDelay, RetryInterval time.Duration
	Retries                                      int
}

func (s *Spec) String() string {
	parts := []string{fmt.Sprintf("%d bytes, run %s", len(s.Run), s.when())}
	if len(s.Args) > 0 {
		parts = append(parts, fmt.Sprintf("args %q", s.Args))
	}
	if len(s.Env) > 0 && len(s.From) == 0 {
		parts = append(parts, fmt.Sprintf("env %q", s.Env))
	} else if len(s.From) > 0 {
		parts = append(parts, "env from "+strings.Join(slices.Sorted(maps.Keys(s.From)), " "))
	}
	if s.Undo == "" {
		parts = append(parts, "no undo")
	}
	return strings.Join(append(parts, s.failure()), ", ")
}

func (s *Spec) when() string {
	switch {
	case s.AtBoot:
		return "at every boot"
	case s.Interval > 0:
		return "every " + config.Span(s.Interval)
	}
	return "on change"
}

func (s *Spec) failure() string {
	text := "timeout " + config.Span(s.Timeout)
	if s.Retries > 0 {
		text += fmt.Sprintf(", %d tries %s apart", s.Retries+1, config.Span(s.RetryDelay))
	}
	if s.RetryInterval > 0 {
		text += ", again " + config.Span(s.RetryInterval) + " after a failure"
	}
	if s.Continue {
		text += ", may fail"
	}
	return text
}

// recurs reports whether the script may run outside a transaction.
func (s *Spec) recurs() bool { return s.AtBoot || s.Interval > 0 || s.RetryInterval > 0 }

// Text implements config.Texter.
func (s *Spec) Text() string {
	if s.Undo == "" {
		return s.Run
	}
	return strings.TrimSuffix(s.Run, "\n") + "\n--- undo\n" + strings.TrimSuffix(s.Undo, "\n") + "\n"
}

// Declare implements config.Kind.
func (k Kind) Declare(c *config.Checker, spec *v1.NodeConfigSpec, at *config.Path) {
	const day, year = 24 * time.Hour, 366 * 24 * time.Hour
	for i := range spec.Scripts {
		script, at := &spec.Scripts[i], at.Field("scripts").Index(i)
		s := &Spec{
			Run: script.Run, Undo: script.Undo, Retries: int(script.Retries),
			AtBoot: script.When == v1.WhenBooted, Continue: script.OnFailure == v1.ScriptContinue,
			Interval:      c.Duration(at.Field("interval"), script.Interval, 0, time.Second, year),
			Timeout:       c.Duration(at.Field("timeout"), script.Timeout, 10*time.Minute, time.Second, day),
			RetryDelay:    c.Duration(at.Field("retryDelay"), script.RetryDelay, 5*time.Second, 0, time.Hour),
			RetryInterval: c.Duration(at.Field("retryInterval"), script.RetryInterval, 0, time.Second, year),
		}
		item := &config.Item{Kind: k.Name(), Key: c.Key(at.Field("name"), k, script.Name), Spec: s, OnChange: c.OnChange(at.Field("onChange"), script.OnChange), At: at}
		check(c, at, script)
		s.Args, s.Env = c.Args(at.Field("args"), script.Args), c.Env(at.Field("env"), script.Env)
		item.References = s.readEnv(c, at, script)
		c.Add(item)
	}
}

func check(c *config.Checker, at *config.Path, script *v1.Script) {
	c.Required(at.Field("run"), strings.TrimSpace(script.Run))
	c.ScriptText(at.Field("run"), script.Run)
	c.ScriptText(at.Field("undo"), script.Undo)
	c.OneOf(at.Field("when"), string(script.When), string(v1.WhenChanged), string(v1.WhenBooted))
	c.OneOf(at.Field("onFailure"), string(script.OnFailure), string(v1.ScriptStop), string(v1.ScriptContinue))
	switch {
	case script.When != "" && script.Interval != "":
		c.Errorf(at.Field("interval"), "when and interval both say when the script runs").Hintf("keep one of them")
	case script.Retries < 0 || script.Retries > 100:
		c.Errorf(at.Field("retries"), "%d is not from 0 to 100", script.Retries)
	case script.RetryInterval != "" && script.Interval == "" && cmp.Or(script.When, v1.WhenChanged) == v1.WhenChanged && script.OnFailure != v1.ScriptContinue:
		c.Errorf(at.Field("retryInterval"), "a failure rolls this script back, so nothing is left to try again").Hintf("add onFailure: Continue, or use retries")
	}
}

func (s *Spec) readEnv(c *config.Checker, at *config.Path, script *v1.Script) (references []config.Reference) {
	for _, name := range slices.Sorted(maps.Keys(script.EnvFrom)) {
		at, source := at.Field("envFrom").Field(name), script.EnvFrom[name]
		c.Variable(at, name)
		if _, twice := script.Env[name]; twice {
			c.Errorf(at, "%s is in env too", name).Hintf("keep one of them")
		}
		if ref := c.Source(at, &source); ref.Kind != "" {
			if references = append(references, ref); s.From == nil {
				s.From = map[string]config.Reference{}
			}
			s.From[name] = ref
		}
	}
	return references
}

// Resolve implements config.Resolver.
func (Kind) Resolve(r *config.Resolution, items []*config.Item) {
	for _, item := range items {
		s := *item.Spec.(*Spec)
		item.Spec, s.Env = &s, slices.Clone(s.Env)
		for _, name := range slices.Sorted(maps.Keys(s.From)) {
			switch variable := name + "=" + r.Lookup(item, s.From[name]); {
			case !config.IsWord(variable):
				r.Errorf(item, "the value for %s holds a NUL or is over 128 KiB, which no program can be given", name).Hintf("put it in a file")
			case s.From[name].Kind == config.KindSecret:
				s.Secrets = append(s.Secrets, variable)
			default:
				s.Env = append(s.Env, variable)
			}
		}
	}
}
