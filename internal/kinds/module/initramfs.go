//go:build linux

package module

import (
	"context"
	"fmt"
	"slices"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

const (
	// linesMemo holds the spec that modprobe.d had when the initramfs was last looked at, and rebuiltMemo says
	// that it has been rebuilt for the module.
	linesMemo   = "lines"
	rebuiltMemo = "rebuilt"
)

type initramfs struct {
	image, lister string
	rebuild       []string
}

func findInitramfs() (initramfs, bool) {
	release := host.KernelRelease()
	for _, i := range []initramfs{
		{"/boot/initrd.img-" + release, "lsinitramfs", []string{"update-initramfs", "-u"}},
		{"/boot/initrd.img-" + release, "lsinitrd", []string{"dracut", "--force", "--regenerate-all"}},
		{"/boot/initramfs-" + release + ".img", "lsinitrd", []string{"dracut", "--force", "--regenerate-all"}},
	} {
		if _, err := host.Find(i.lister); err == nil && host.Exists(i.image) {
			return i, true
		}
	}
	return initramfs{}, false
}

// inspectInitramfs asks for the initramfs to be rebuilt if it holds the module, which it then loads by its own copy of
// modprobe.d. Listing it takes seconds, so that is done only when the module's lines change.
func (k *Kind) inspectInitramfs(ctx context.Context, c *engine.Change, spec Spec) error {
	lines := ""
	if spec != (Spec{}) {
		lines = spec.String()
	}
	was := c.Memo[linesMemo]
	if was == lines {
		return nil
	}
	c.Remember(linesMemo, lines)
	// It has not loaded a module that was not loaded when Keelson came. A blocked one is kept out all the same.
	foundLoaded := c.Record == nil && c.From[stateField] == loaded || c.Record != nil && c.Record.Original[stateField] == loaded
	i, found := findInitramfs()
	if !found || !foundLoaded && !spec.Blocked && was != (Spec{Blocked: true}).String() && c.Memo[rebuiltMemo] == "" {
		return nil
	}
	names, err := k.ask(i.image, []string{i.image}, func() ([]string, error) {
		text, err := host.Run(ctx, i.lister, i.image)
		return namesIn(text), err
	})
	if err != nil {
		return fmt.Errorf("look for it in the initramfs: %w", err)
	}
	if slices.Contains(names, c.Key) {
		c.Remember(rebuiltMemo, "yes")
		c.Put(initramfsField, "rebuilt")
		c.From[initramfsField], c.Refresh = "stale", i.rebuild
		c.Notes = append(c.Notes, "the initramfs holds this module, so "+i.rebuild[0]+" runs")
	}
	return nil
}
