//go:build linux

package unit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
	"keelson.dev/keelson/internal/kinds/file"
)

// Events implements engine.Kind.
func (Kind) Events() engine.Event { return 0 }

// Expand implements engine.Kind.
func (Kind) Expand(ctx context.Context, env *engine.Env, items []*config.Item) {
	v := newView(ctx, env, items)
	env.Witness(configDir, "/usr/lib/systemd/system")
	env.Witness(v.linkDirs...)
	for _, item := range items {
		s := item.Spec.(*Spec)
		missing := v.check(s)
		if missing != nil && item.Optional && errors.Is(missing, host.ErrLacking) {
			env.Waitf(item, "optional, and not on this host")
			continue
		}
		if s.Content != "" && (missing == nil || errors.Is(missing, host.ErrLacking)) {
			file.Want(env, item, file.Entry{Path: s.path(), Content: s.Content, Restarts: v.restarts(s)})
			v.warnOfSkipped(item, s)
		}
		if missing != nil {
			env.Fail(item, missing)
			continue
		}
		v.wantMask(item, s)
		v.wantLinks(item, s)
		v.wantState(item, s)
	}
}

// restarts adds the service that a socket names, which is in the way of its restart as one of its own name would be.
func (v *view) restarts(s *Spec) []string {
	if s.Restarts == nil || path.Ext(s.name) != ".socket" {
		return s.Restarts
	}
	named := v.section(s.name, v.fragment(s.name), "Socket")["Service"]
	if len(named) == 0 {
		return s.Restarts
	}
	service, err := config.UnitName(expandSpecifiers(named[len(named)-1], s.name))
	if err != nil {
		return s.Restarts
	}
	return []string{service, s.Restarts[len(s.Restarts)-1]}
}

// check says why the host's unit cannot be what a spec asks for.
func (v *view) check(s *Spec) error {
	needed := s.Content != "" && s.DropIn == "" || is(s.Enabled, true) || s.State == v1.UnitStarted
	fragment := v.fragment(s.name)
	// These exist with no file, and a name that ends in a dash stands for all that start so.
	implicit := slices.Contains([]string{".slice", ".scope", ".device", ".mount", ".swap"}, path.Ext(s.name)) || strings.Contains(s.name, "-.")
	aliased, _ := os.Readlink(fragment)
	_, target := v.original(configDir + "/" + s.name)
	switch {
	case fragment == "" && (is(s.Enabled, true) || !implicit && (needed || s.DropIn != "")):
		return host.Lackingf("this host has no such unit: give its content, install its package, or mark it optional")
	case needed && target == mask && !is(s.Masked, false):
		return errors.New("it is masked on this host: add masked: false to lift that")
	case s.Enabled == nil || v.declared[fragment] != "":
	case aliased != "" && withInstance(path.Base(aliased), "") != withInstance(s.name, ""):
		return fmt.Errorf("it is another name of %s, and only that can be enabled or disabled", path.Base(aliased))
	case strings.HasPrefix(fragment, "/run/systemd/generator"), strings.HasPrefix(fragment, "/run/systemd/transient/"):
		return errors.New("systemd makes it up at run time, from an init script or fstab say, so it cannot be enabled or disabled: use masked or state")
	}
	return nil
}

func (v *view) wantMask(item *config.Item, s *Spec) {
	if is(s.Masked, true) {
		file.Want(v.Env, item, file.Entry{Path: s.path(), Type: v1.TypeSymlink, Target: mask})
	} else if _, target := v.original(s.path()); is(s.Masked, false) && target == mask && v.declared[s.path()] == "" {
		file.Want(v.Env, item, file.Entry{Path: s.path(), Type: v1.TypeAbsent})
	}
}

func (v *view) wantLinks(item *config.Item, s *Spec) {
	if s.Enabled == nil {
		return
	}
	wanted, err := v.wantedLinks(s)
	switch none := *s.Enabled && !slices.ContainsFunc(slices.Collect(maps.Values(wanted)), func(target string) bool { return target != "" }); {
	case err != nil:
		v.Fail(item, err)
		return
	case none && s.Content != "":
		v.Fail(item, errors.New("nothing would start it at boot: give it an [Install] section with a line such as WantedBy=multi-user.target"))
		return
	case none:
		v.Warnf(item, "it has no [Install] section, so enabled does nothing: other units start it")
	case !*s.Enabled && !is(s.Masked, true) && v.vendorLinks()[s.name] != "":
		v.Warnf(item, "its package makes %s start it, which enabled cannot change: use masked", v.vendorLinks()[s.name])
	}
	for _, at := range slices.Sorted(maps.Keys(wanted)) {
		if wanted[at] == "" {
			file.Want(v.Env, item, file.Entry{Path: at, Type: v1.TypeAbsent})
		} else {
			file.Want(v.Env, item, file.Entry{Path: at, Type: v1.TypeSymlink, Target: wanted[at]})
		}
	}
}

func (v *view) wantState(item *config.Item, s *Spec) {
	want := engine.Want{Driver: Kind{}.Name(), Key: s.name, Set: engine.Fields{}, Item: item, Optional: item.Optional, Purpose: "systemd's view"}
	if s.State != "" {
		want.Set[stateField], want.Purpose = string(s.State), ""
		v.Witness(host.InvocationLink(s.name))
	} else if s.Content == "" || !host.SystemdRunning() || strings.Contains(s.name, "-.") {
		return
	}
	if s.Content != "" {
		want.Set[settingsField] = valid
	}
	// A unit must not go on running when its only file goes.
	if existed, _ := v.original(s.path()); s.Content != "" && s.DropIn == "" && !existed && v.fragment(s.name, s.path()) == "" && readers(s.name) != nil {
		want.Keep = []string{stateField}
	}
	v.Want(want)
}
