//go:build linux

package nic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
)

var _ engine.Driver = Kind{}

// Layout implements engine.Driver.
func (Kind) Layout() engine.Layout { return engine.Flat }

// Moved implements engine.Mover.
func (Kind) Moved(key string, memo engine.Fields, links *host.Links) string {
	return links.Name(key, memo)
}

// Inspect implements engine.Driver.
func (Kind) Inspect(_ context.Context, changes []*engine.Change) {
	tool, openErr := ethtool.NewEthtool()
	if openErr == nil {
		defer tool.Close()
	}
	var links host.Links
	defer links.Close()
	for _, c := range changes {
		if c.Err = openErr; c.Err == nil {
			c.Memo = links.Memo(c.Key, c.Memo)
			c.Err = inspect(tool, c)
		}
		if errors.Is(c.Err, unix.ENODEV) {
			c.Missing, c.Err = errors.New("this host has no such interface"), nil
		}
	}
}

// namesIn returns, in order, the names of one group among fields.
func namesIn(group string, fields engine.Fields, more []string) []string {
	var names []string
	for field := range fields {
		more = append(slices.Clip(more), field)
	}
	for _, field := range more {
		if name, ok := strings.CutPrefix(field, group+"."); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func inspect(tool *ethtool.Ethtool, c *engine.Change) error {
	c.From = engine.Fields{}
	c.Hint = "the driver rounds the value, or the feature needs another that is off"
	if err := inspectFeatures(tool, c); err != nil {
		return err
	}
	for _, group := range []string{rings, channels, coalesce} {
		if err := inspectNumbers(tool, c, group); err != nil {
			return err
		}
	}
	return inspectSRIOV(c)
}

// featureValue shows both what a feature is and what was asked for, where the kernel overrules that.
// Putting back what was asked for also brings back the features that depend on this one.
func featureValue(state ethtool.FeatureState) string {
	if fixed(state) || state.Active == state.Requested {
		return onOff(state.Active)
	}
	return onOff(state.Active) + " (requested " + onOff(state.Requested) + ")"
}

func requested(value string) bool {
	return strings.HasSuffix(strings.TrimSuffix(value, ")"), onOff(true))
}

func inspectFeatures(tool *ethtool.Ethtool, c *engine.Change) error {
	states, err := tool.FeaturesWithState(c.Key)
	if err != nil {
		return fmt.Errorf("read its features: %w", err)
	}
	for _, name := range namesIn(features, c.To, c.Keep) {
		field, state := features+"."+name, states[name]
		c.From[field] = featureValue(state)
		want, set := c.To[field]
		asked := state.Requested == requested(want)
		if set && (fixed(state) && !c.Wanted(field) || asked && (!c.Wanted(field) || state.Requested && siblingActive(c, name, states))) {
			c.Put(field, c.From[field])
		}
	}
	return nil
}

// siblingActive reports whether another wanted way to checksum is on. The generic way excludes the
// others, and ethtool too shows tx as on if any is.
func siblingActive(c *engine.Change, name string, states map[string]ethtool.FeatureState) bool {
	o, _ := offloadOf(name)
	for other, state := range states {
		if o.short == "tx" && state.Active && glob.Match(o.kernel, other) && c.Wanted(features+"."+other) {
			return true
		}
	}
	return false
}

func inspectNumbers(tool *ethtool.Ethtool, c *engine.Change, group string) error {
	names := namesIn(group, c.To, c.Keep)
	if len(names) == 0 {
		return nil
	}
	n, err := readNumbers(tool, c.Key, group)
	unsupported := errors.Is(err, unix.EOPNOTSUPP)
	if err != nil && !unsupported {
		return fmt.Errorf("read its %s: %w", group, err)
	}
	for _, name := range names {
		field := group + "." + name
		switch c.From[field] = n.get(name); {
		case unsupported && c.Wanted(field):
			return fmt.Errorf("its driver has no %s to set", group)
		case !c.Changes(field):
		case n.limits != nil && parseNumber(c.To[field]) > n.limits[n.index(name)] && c.Wanted(field):
			return fmt.Errorf("%s is %s, and the most that this card takes is %d", field, c.To[field], n.limits[n.index(name)])
		case unsupported:
			c.Put(field, c.From[field]) // Another card has taken the name.
		case resetsLink(group):
			c.Actions.Drain = true
		}
	}
	return nil
}

// Apply implements engine.Driver.
func (Kind) Apply(ctx context.Context, changes []*engine.Change) error {
	tool, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer tool.Close()
	for _, c := range changes {
		// This comes first, because a driver may share its queues out anew.
		if c.Changes(vfsField) {
			if err := setSRIOV(ctx, c); err != nil {
				return c.Failed(err)
			}
		}
		for _, group := range []string{features, channels, rings, coalesce} {
			names := slices.DeleteFunc(namesIn(group, c.To, nil), func(name string) bool { return !c.Changes(group + "." + name) })
			// A card that vanished is noticed when the change is read back.
			if err := set(tool, c, group, names); err != nil && !errors.Is(err, unix.ENODEV) {
				return c.Failed(fmt.Errorf("its driver refuses the %s %s: %w", group, strings.Join(names, ", "), err))
			}
		}
	}
	return nil
}

func set(tool *ethtool.Ethtool, c *engine.Change, group string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	if group == features {
		wanted := map[string]bool{}
		for _, name := range names {
			wanted[name] = requested(c.To[features+"."+name])
		}
		return tool.Change(c.Key, wanted)
	}
	n, err := readNumbers(tool, c.Key, group)
	if err != nil {
		return err
	}
	for _, name := range names {
		n.set(name, c.To[group+"."+name])
	}
	return n.write()
}
