//go:build linux

package module

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/host"
)

var _ engine.Driver = (*Kind)(nil)

const (
	stateField     = "state"
	optionsField   = "options"
	initramfsField = "initramfs"
	// These two are for an undo: what tells one loading of a module from the next, and the options that it was given.
	loadingField = "loading"
	givenField   = "given"

	loaded   = "loaded"
	unloaded = "not loaded"
)

// Layout implements engine.Driver.
func (*Kind) Layout() engine.Layout { return engine.Flat }

// Describe implements engine.Describer.
func (*Kind) Describe(field, value string) string {
	if field == loadingField || field == givenField {
		return ""
	}
	return value
}

// Inspect implements engine.Driver.
func (k *Kind) Inspect(ctx context.Context, changes []*engine.Change) {
	leaving := map[string]bool{}
	for _, c := range changes {
		leaving[c.Key] = c.To[stateField] == unloaded
	}
	for _, c := range changes {
		c.From, c.Stage = engine.Fields{stateField: unloaded}, engine.StageModules
		if isLoaded(c.Key) {
			c.From[stateField] = loaded
		}
		switch {
		case len(c.To) == 0: // Its drift is only reported.
		case k.isBuiltIn(c.Key):
			c.Err = inspectBuiltIn(c)
		case c.To[stateField] == loaded && !k.exists(c.Key):
			c.Missing = host.Lackingf("the kernel %s has no such module: install the package that has it, or set optional", host.KernelRelease())
		case c.Op == engine.OpUndo:
			inspectUndo(c, leaving)
		default:
			c.Err = k.inspect(ctx, c, leaving)
		}
	}
}

func inspectBuiltIn(c *engine.Change) error {
	c.From[stateField] = loaded
	switch want := c.To[optionsField]; {
	case c.Op != engine.OpSet:
		c.From = c.To
	case c.To[stateField] == unloaded && c.Want.Optional:
		c.Release("optional, and built into this kernel, so it is not blocked")
	case c.To[stateField] == unloaded:
		return errors.New("it is built into this kernel, so it cannot be blocked: its start can only be skipped, with initcall_blacklist= in kernelArgs")
	case want != "":
		return fmt.Errorf("it is built into this kernel, so it takes its options from the command line: add each to kernelArgs as %s.name=value", c.Key)
	}
	return nil
}

func (k *Kind) inspect(ctx context.Context, c *engine.Change, leaving map[string]bool) error {
	noteBoot(c)
	spec := Spec{Options: c.To[optionsField], Blocked: c.Op == engine.OpSet && leaving[c.Key]}
	if c.From[stateField] == loaded && !leaving[c.Key] {
		c.From[optionsField] = presentOptions(c, spec.Options)
	}
	c.Original = engine.Fields{stateField: c.From[stateField]}
	c.From[loadingField], c.From[givenField] = loading(c.Key), c.Memo[givenMemo]
	c.Hint = "another file in modprobe.d, or the kernel's command line, may block it or give it other options: see modprobe -c"
	if c.Remember(nextMemo, ""); c.Changes(optionsField) {
		if err := k.checkParameters(ctx, c.Key, spec.Options); err != nil {
			return err
		}
		c.Remember(nextMemo, host.BootID()+" "+spec.Options)
	}
	if spec.Blocked && c.Changes(stateField) {
		if err := checkBoots(c.Key); err != nil {
			return err
		}
	}
	// What goes waits until the sysctls and mounts that need it have gone.
	if c.Creates = !leaving[c.Key] && c.Changes(stateField); leaving[c.Key] {
		c.Stage = engine.StageLate
	}
	if err := awaitIdle(c, leaving); err != nil {
		return err
	}
	return k.inspectInitramfs(ctx, c, spec)
}

// awaitIdle leaves to a reboot what would unload a module that is in use.
func awaitIdle(c *engine.Change, leaving map[string]bool) error {
	busy := ""
	if mustUnload(c) {
		busy = whyBusy(c.Key, leaving)
	}
	switch have := c.From[optionsField]; {
	case busy == "":
		c.AfterReboot()
	case c.Op == engine.OpRestore && leaving[c.Key] && c.Memo[rebuiltMemo] == "":
		c.Release("it stays loaded, because " + busy)
	case c.Op == engine.OpRestore && leaving[c.Key]:
		c.Put(stateField, loaded) // A release would skip the initramfs.
		c.Notes = append(c.Notes, "it stays loaded, because "+busy)
	case !c.AfterReboot(stateField, optionsField):
		c.Notes = append(c.Notes, "it cannot be unloaded now, because "+busy)
	case leaving[c.Key]:
		return errors.New("it is loaded again after a reboot: something loads it without asking modprobe; add module_blacklist=" + c.Key + " to kernelArgs")
	default:
		return fmt.Errorf("after a reboot it still has %q: it rounds these values, or something else sets them; declare what it shows", have)
	}
	return nil
}

func mustUnload(c *engine.Change) bool {
	return c.From[stateField] == loaded && (c.Changes(stateField) || c.Changes(optionsField) || c.Changes(loadingField))
}

// loading differs each time that a module is loaded.
func loading(name string) string {
	var st unix.Stat_t
	if unix.Stat(sysDir(name), &st) != nil {
		return ""
	}
	return fmt.Sprint(host.BootID(), " ", st.Ino)
}

// inspectUndo asks for a module to be loaded again only if it has been since the journal was written, for other options.
func inspectUndo(c *engine.Change, leaving map[string]bool) {
	state := c.From[stateField]
	c.From = maps.Clone(c.To)
	if c.From[stateField] = state; c.Memo[nextMemo] != "" && !leaving[c.Key] {
		c.From[loadingField] = loading(c.Key)
	}
	if i, found := findInitramfs(); found && c.To[initramfsField] != "" {
		c.Refresh, c.Stage = i.rebuild, engine.StageScripts // It must not run before modprobe.d is back.
	}
	if c.Memo[refusedMemo] != "" {
		c.Release("it cannot be loaded again: " + c.Memo[refusedMemo])
	} else if mustUnload(c) {
		if busy := whyBusy(c.Key, leaving); busy != "" {
			c.Release("it stays loaded as it is until the next boot, because " + busy)
		}
	}
}
