//go:build linux

package packager

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/host"
)

const (
	dpkgStatus = "/var/lib/dpkg/status"
	// dpkgJournal holds what a run has done and not yet written to the status file.
	dpkgJournal = "/var/lib/dpkg/updates/[0-9]*"
)

func (apt) Witnesses() []string { return []string{dpkgStatus} }

// debianName is a stanza's package as apt names it: with its architecture only where that is a foreign one.
func debianName(s Stanza) string {
	if arch := s.Get("Architecture"); arch != "all" && arch != runtime.GOARCH && arch != "" {
		return s.Get("Package") + ":" + arch
	}
	return s.Get("Package")
}

func (apt) Installed(context.Context) (Database, error) {
	db := Database{}
	journal, _ := filepath.Glob(dpkgJournal)
	for _, file := range append([]string{dpkgStatus}, journal...) {
		text, err := os.ReadFile(file)
		if err != nil && (file == dpkgStatus || !host.Missing(err)) {
			return nil, err
		}
		for _, s := range Stanzas(text) {
			status := strings.Fields(s.Get("Status"))
			if len(status) != 3 {
				continue
			}
			switch name, state := debianName(s), status[2]; state {
			case "not-installed", "config-files":
				delete(db, name)
			default:
				unfinished := state != "installed" && !strings.HasPrefix(state, "triggers-")
				db[name] = &Package{Versions: []string{s.Get("Version")}, Unfinished: unfinished, Torn: state == "half-installed", Held: status[0] == "hold", stanza: s}
			}
		}
	}
	return db, nil
}

// relations returns the names in a field such as "a (>= 1) | b:any, c".
func relations(field string) (clauses [][]string) {
	for clause := range strings.SplitSeq(field, ",") {
		var names []string
		for choice := range strings.SplitSeq(clause, "|") {
			if words := strings.FieldsFunc(choice, func(r rune) bool { return strings.ContainsRune(" (:", r) }); len(words) > 0 {
				names = append(names, words[0])
			}
		}
		clauses = append(clauses, names)
	}
	return clauses
}

func (apt) Relate(_ context.Context, db Database) error {
	release := host.KernelRelease()
	for name, p := range db {
		p.needs = relations(p.stanza.Get("Depends") + "," + p.stanza.Get("Pre-Depends"))
		p.provides = append(slices.Concat(relations(p.stanza.Get("Provides"))...), p.stanza.Get("Package"))
		switch {
		case name == "apt", slices.Contains([]string{p.stanza.Get("Essential"), p.stanza.Get("Protected"), p.stanza.Get("Important")}, "yes"):
			p.Protected = "the system cannot do without it"
		case (strings.HasPrefix(name, "linux-image-") || strings.HasPrefix(name, "linux-modules-")) && strings.HasSuffix(strings.TrimSuffix(name, "-unsigned"), "-"+release):
			p.Protected = runningKernel
		}
	}
	return nil
}

func (apt) Automatic(context.Context) map[string]bool {
	automatic := map[string]bool{}
	text, _ := os.ReadFile("/var/lib/apt/extended_states") // With no file, no package is marked.
	for _, s := range Stanzas(text) {
		automatic[debianName(s)] = s.Get("Auto-Installed") == "1"
	}
	return automatic
}

func (a apt) MarkAutomatic(ctx context.Context, names []string) error {
	_, err := a.Change(ctx, "", append([]string{"apt-mark", "auto", "--"}, names...)...)
	return err
}

func (apt) Older(ctx context.Context, a, b string) bool {
	_, err := host.Run(ctx, "dpkg", "--compare-versions", a, "lt", b)
	return err == nil
}

// MayReboot goes by the installed version's script, which is where a package asks.
func (apt) MayReboot(move Move) bool {
	asks := func(name string) bool {
		script, _ := os.ReadFile("/var/lib/dpkg/info/" + name + ".postinst")
		return bytes.Contains(script, []byte("reboot-required"))
	}
	return move.To != "" && (Debian.Reboots(move.Name) || asks(move.Name) || asks(move.Name+":"+runtime.GOARCH))
}

func (a apt) Finish(ctx context.Context, db Database) (err error) {
	journal, _ := filepath.Glob(dpkgJournal)
	interrupted := len(journal) > 0
	for _, p := range db {
		interrupted = interrupted || p.Unfinished
	}
	if interrupted {
		_, err = a.Change(ctx, "", "dpkg", "--force-confold", "--configure", "--pending")
	}
	return err
}

func (a apt) Erase(ctx context.Context, names []string) error {
	_, err := a.Change(ctx, "", append([]string{"dpkg", "--force-remove-reinstreq", "--remove", "--"}, names...)...)
	return err
}
