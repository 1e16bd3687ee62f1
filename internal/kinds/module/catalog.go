//go:build linux

package module

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/glob"
	"keelson.dev/keelson/internal/host"
)

func modulesDir() string { return "/lib/modules/" + host.KernelRelease() }

func sysDir(name string) string { return "/sys/module/" + name }

// isLoaded goes by initstate, because a module that is built in may have a directory too.
func isLoaded(name string) bool { return host.Exists(sysDir(name) + "/initstate") }

func readLine(name string) (string, error) {
	text, err := os.ReadFile(name)
	return strings.TrimSpace(string(text)), err
}

type answer struct {
	stamp string
	names []string
}

// ask returns what find said, unless one of the paths has changed since.
func (k *Kind) ask(question string, paths []string, find func() ([]string, error)) ([]string, error) {
	stamp := host.Stamp(paths...)
	if old, known := k.answers.Load(question); known && old.(answer).stamp == stamp {
		return old.(answer).names, nil
	}
	names, err := find()
	if err == nil {
		k.answers.Store(question, answer{stamp, names})
	}
	return names, err
}

// namesIn returns the modules in a text whose lines each hold the path of one.
func namesIn(text string) (names []string) {
	for line := range strings.Lines(text) {
		if before, _, isModule := strings.Cut(line, ".ko"); isModule {
			names = append(names, fold(path.Base(before)))
		}
	}
	return names
}

// lists reports whether one of depmod's indexes has a module. One that is missing has none.
func (k *Kind) lists(index, name string) bool {
	index = modulesDir() + "/" + index
	names, _ := k.ask(index, []string{index}, func() ([]string, error) {
		text, _ := os.ReadFile(index)
		return namesIn(string(text)), nil
	})
	return slices.Contains(names, name)
}

func (k *Kind) isBuiltIn(name string) bool {
	return !isLoaded(name) && (k.lists("modules.builtin", name) || host.Exists(sysDir(name)) && !k.lists("modules.dep", name))
}

func (k *Kind) exists(name string) bool {
	return host.Exists(sysDir(name)) || k.lists("modules.dep", name) || k.isBuiltIn(name)
}

// resolve returns the module that a name stands for, or the name itself if there is none.
func (k *Kind) resolve(ctx context.Context, name string) (string, error) {
	if k.exists(name) || !host.Exists(modulesDir()) {
		return name, nil
	}
	names, err := k.ask("alias "+name, []string{modulesDir(), "/etc/modprobe.d"}, func() ([]string, error) {
		text, err := host.Run(ctx, "modprobe", "--resolve-alias", "--", name)
		if _, unknown := errors.AsType[*host.ExitError](err); unknown {
			err = nil
		}
		return slices.Compact(slices.Sorted(strings.FieldsSeq(fold(text)))), err
	})
	switch {
	case len(names) > 1:
		return "", fmt.Errorf("it is an alias of %s: name the ones that you mean", strings.Join(names, " and "))
	case len(names) == 1:
		return names[0], nil
	}
	return name, err
}

// directive is a line about one module in a modprobe.d file that is not Keelson's.
type directive struct{ file, verb, module, rest string }

// hostDirectives returns them in the order in which modprobe reads them.
func hostDirectives() (all []directive) {
	files := map[string]string{}
	for _, dir := range []string{"/lib", "/usr/lib", "/usr/local/lib", "/run", "/etc"} {
		for _, name := range glob.Expand(dir + "/modprobe.d/*.conf") {
			files[path.Base(name)] = name
		}
	}
	delete(files, path.Base(optionsFile))
	for _, base := range slices.Sorted(maps.Keys(files)) {
		text, _ := os.ReadFile(files[base]) // What cannot be read says nothing.
		for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", "")) {
			if words := strings.Fields(line); len(words) > 1 {
				all = append(all, directive{files[base], words[0], fold(words[1]), strings.Join(words[2:], " ")})
			}
		}
	}
	return all
}

// hostOptions returns the options that a module gets without Keelson.
func hostOptions(name string) (options string) {
	for _, d := range hostDirectives() {
		if d.verb == "options" && d.module == name {
			options += " " + d.rest
		}
	}
	return options
}
