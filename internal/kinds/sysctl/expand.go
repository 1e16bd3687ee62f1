//go:build linux

package sysctl

import (
	"context"
	"os"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
)

const (
	procSys    = "/proc/sys/"
	valueField = "value"
)

func pathOf(key string) string { return procSys + swapSeparators(key) }

// Events implements engine.Kind. Only polling sees a write through another mount of /proc.
func (Kind) Events() engine.Event { return engine.EventPoll | engine.EventLinks }

// Expand implements engine.Kind.
func (k Kind) Expand(_ context.Context, env *engine.Env, items []*config.Item) {
	winners := map[string]*engine.Want{}
	for _, item := range items {
		keys, spared := matches(env, item)
		if len(keys) == 0 {
			env.Waitf(item, "no key matches yet")
		}
		for _, key := range keys {
			want := k.want(item, unalias(key))
			want.Set, want.Specificity = engine.Fields{valueField: item.Spec.String()}, glob.Specificity(item.Key)
			want.Optional = item.Optional || glob.Has(item.Key)
			env.Want(want)
			if old := winners[want.Key]; old == nil || engine.Precedence(&want, old) > 0 {
				winners[want.Key] = &want
			}
			k.keepCoupled(env, item, want.Key)
		}
		for _, key := range spared {
			want := k.want(item, unalias(key))
			want.Pin = true
			env.Want(want)
		}
	}
	wantBootFiles(env, items, winners)
	warnOfShadows(env, winners)
	// A module brings keys with no event. A glob may match them, and an optional one then has its module loaded at boot.
	if !slices.ContainsFunc(items, func(item *config.Item) bool { return glob.Has(item.Key) || item.Optional && moduleFor(item.Key) != "" }) {
		env.Steady()
	}
}

func (k Kind) want(item *config.Item, key string) engine.Want {
	return engine.Want{Driver: k.Name(), Key: key, Item: item, Keep: []string{valueField}, Optional: true}
}

// matches returns the keys that an item sets, and those that its glob fits but must leave alone.
func matches(env *engine.Env, item *config.Item) (keys, spared []string) {
	if !glob.Has(item.Key) {
		return []string{item.Key}, nil
	}
	for _, key := range existing(item.Key) {
		if env.Desired.Excludes(item, key) || isPodsKey(item.Key, key) {
			spared = append(spared, key)
		} else if info, err := os.Stat(pathOf(key)); err == nil && info.Mode().IsRegular() && info.Mode()&0o600 == 0o600 && !IsAction(key) {
			keys = append(keys, key)
		}
	}
	return keys, spared
}

func existing(pattern string) []string {
	keys := glob.Expand(pathOf(pattern))
	for i, path := range keys {
		keys[i] = swapSeparators(strings.TrimPrefix(path, procSys))
	}
	return keys
}

func isPodsKey(pattern, key string) bool {
	p, perLink := parseLinkKey(pattern)
	k, _ := parseLinkKey(key)
	return perLink && !host.MatchLink(p.link, k.link)
}

// keepCoupled saves, together with a key, the originals of the keys that writing it overwrites.
func (k Kind) keepCoupled(env *engine.Env, item *config.Item, key string) {
	patterns, all := sideEffects(key), ""
	// Links take a default when they appear, and so at every boot, but do not give it back with it.
	if def, _ := parseLinkKey(key); def.link == "default" {
		for _, changed := range append(sideEffects(key), key) {
			patterns = append(patterns, strings.Replace(changed, ".default.", ".*.", 1))
		}
		all = linkKey{def.table, "all", def.setting}.String()
	}
	for _, pattern := range patterns {
		for _, other := range slices.DeleteFunc(existing(pattern), func(other string) bool { return unalias(other) == key || other == all }) {
			want := k.want(item, other)
			if want.Pin = env.Desired.Excludes(item, other); want.Pin || !isPodsKey(pattern, other) {
				env.Want(want)
			}
		}
	}
}
