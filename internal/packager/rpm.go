//go:build linux

package packager

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"keelson.dev/keelson/internal/host"
)

func (dnf) Witnesses() []string {
	return []string{"/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages", "/usr/lib/sysimage/rpm/rpmdb.sqlite", DnfConfig}
}

func (dnf) Installed(ctx context.Context) (Database, error) {
	// The headers were checked when they were installed, and checking them again takes most of a query's time.
	output, err := query(ctx, "", "rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", `%{INSTALLTIME} %{NAME} %{EVR}\n`)
	db := Database{}
	for _, line := range slices.Sorted(strings.Lines(output)) {
		if words := strings.Fields(line); len(words) == 3 {
			if db[words[1]] == nil {
				db[words[1]] = new(Package)
			}
			db[words[1]].Versions = append(db[words[1]].Versions, words[2])
		}
	}
	return db, err
}

func (dnf) Relate(ctx context.Context, db Database) error {
	output, err := query(ctx, "", "rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat",
		`=%{NAME}\n[<%{REQUIRENAME}\n][>%{PROVIDENAME}\n][>%{FILENAMES}\n]`)
	p, protected := new(Package), append(listedIn("/etc/dnf/protected.d", "/etc/yum/protected.d"), "dnf", "dnf5", "rpm")
	for line := range strings.Lines(output) {
		switch text := strings.TrimSpace(line[1:]); {
		case line[0] == '=' && db[text] != nil:
			p = db[text]
			p.provides = append(p.provides, text)
		case line[0] == '=':
			p = new(Package)
		case line[0] == '<':
			p.needs = append(p.needs, requirements(text)...)
		case line[0] == '>':
			p.provides = append(p.provides, text)
		}
	}
	release := host.KernelRelease()
	for name, p := range db {
		if slices.Contains(protected, name) {
			p.Protected = "the system cannot do without it"
		} else if strings.HasPrefix(name, "kernel") && slices.ContainsFunc(p.Versions, func(v string) bool { return strings.HasPrefix(release, v+".") }) &&
			(name == "kernel" || strings.HasSuffix(name, "-core") || strings.Contains(name, "-modules")) {
			p.Protected = runningKernel
		}
	}
	return err
}

// requirements reads one of rpm's. Of a boolean expression other than a plain choice, it takes every name as needed.
func requirements(text string) (clauses [][]string) {
	if !strings.HasPrefix(text, "(") {
		return [][]string{{text}}
	}
	words, choice := strings.Fields(text), true
	for i, word := range words {
		// A name may end in a bracket of its own, as python(abi) does.
		for word = strings.TrimLeft(word, "("); strings.Count(word, ")") > strings.Count(word, "("); {
			word = word[:strings.LastIndex(word, ")")]
		}
		words[i], choice = word, choice && !slices.Contains([]string{"and", "if", "unless", "with", "without"}, word)
	}
	if choice {
		return [][]string{words}
	}
	return slices.Collect(slices.Chunk(words, 1))
}

// listedIn returns the names in the .conf files of some directories.
func listedIn(dirs ...string) (names []string) {
	for _, dir := range dirs {
		files, _ := filepath.Glob(dir + "/*.conf")
		for _, file := range files {
			text, _ := os.ReadFile(file) // dnf goes on without one that it cannot read, too.
			for line := range strings.Lines(string(text)) {
				names = append(names, strings.TrimSpace(line))
			}
		}
	}
	return names
}

// Older takes only versions that are checked or are rpm's own, so none can end the quotes.
func (dnf) Older(ctx context.Context, a, b string) bool {
	if epoch, _, hasEpoch := strings.Cut(b, ":"); hasEpoch && !strings.Contains(a, ":") {
		a = epoch + ":" + a
	}
	order, _ := host.Run(ctx, "rpm", "--eval", `%{lua:print(rpm.vercmp("`+a+`", "`+b+`"))}`)
	return strings.TrimSpace(order) == "-1"
}

func (dnf) MayReboot(move Move) bool {
	return move.To != "" && (RedHat.Reboots(move.Name) || slices.Contains(listedIn("/etc/dnf/plugins/needs-restarting.d"), move.Name))
}

// Finish has nothing to do, because rpm keeps no run to go on with.
func (dnf) Finish(context.Context, Database) error { return nil }

func (d dnf) Erase(ctx context.Context, names []string) error {
	_, err := d.Change(ctx, "", append([]string{"rpm", "--erase", "--allmatches", "--"}, names...)...)
	return err
}
