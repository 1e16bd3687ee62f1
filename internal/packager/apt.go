//go:build linux

package packager

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

type apt struct{ *runner }

// aptOptions returns apt's flags for some settings, and for those that hold whatever the host's own say.
func aptOptions(settings ...string) (flags []string) {
	for _, setting := range append(settings, "APT::Cmd::Pattern-Only=true", "quiet=1") {
		flags = append(flags, "-o", setting)
	}
	return flags
}

// readOnly keeps apt from writing its caches and its log.
func readOnly(settings ...string) []string {
	return aptOptions(append(settings, "Dir::Cache::pkgcache=", "Dir::Cache::srcpkgcache=", "Dir::Log::Planner=")...)
}

func aptWords(r Request) []string {
	words := aptOptions("APT::Install-Recommends=false", "APT::Install-Suggests=false", "APT::Get::AutomaticRemove=false", "APT::Get::Purge=false",
		"APT::Get::AllowUnauthenticated=false", "APT::Get::force-yes=false", "Dpkg::Use-Pty=false", "Dpkg::Options::=--force-confold")
	words = append(words, "--yes")
	if r.Downgrade {
		words = append(words, "--allow-downgrades")
	}
	if !r.Replace && len(r.Remove) == 0 {
		words = append(words, "--no-remove")
	}
	if len(r.Mend) > 0 {
		words = append(words, "--reinstall")
	}
	if r.Upgrade {
		words = append(words, "dist-upgrade", "--")
	} else {
		words = append(words, "install", "--")
	}
	for _, t := range r.Install {
		words = append(words, strings.TrimSuffix(t.Name+"="+t.Version, "="))
	}
	for _, name := range r.Mend {
		if !slices.ContainsFunc(r.Install, func(t Target) bool { return t.Name == name }) {
			words = append(words, name)
		}
	}
	for _, name := range r.Remove {
		words = append(words, name+"-")
	}
	return words
}

func (apt) Simulate(ctx context.Context, r Request) (moves []Move, err error) {
	output, err := query(ctx, "", slices.Concat([]string{"apt-get", "--simulate"}, readOnly(), aptWords(r))...)
	for line := range strings.Lines(output) {
		// Such as: Inst app [1.0] (2.0 Example:stable [all])
		action, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, _, _ := strings.Cut(rest, " ")
		_, to, _ := strings.Cut(rest, " (")
		to, _, _ = strings.Cut(to, " ")
		switch move := (Move{Name: name, To: to}); {
		case action == "Remv", action == "Purg":
			moves = append(moves, Move{Name: name})
		case action == "Inst", action == "Conf" && !slices.Contains(moves, move):
			moves = append(moves, move)
		}
	}
	return moves, err
}

func (a apt) Run(ctx context.Context, r Request) error {
	_, err := a.Change(ctx, "", append([]string{"apt-get"}, aptWords(r)...)...)
	return err
}

func (apt) Offer(ctx context.Context, name string) (offer Offer) {
	ask := func(verb string) string {
		output, _ := query(ctx, "", slices.Concat([]string{"apt-cache"}, readOnly(), []string{verb, "--", name})...) // It fails for an unknown name.
		return output
	}
	for line := range strings.Lines(ask("madison")) {
		if columns := strings.Split(strings.TrimSpace(line), " | "); len(columns) == 3 && columns[0] == name && strings.HasSuffix(columns[2], "Packages") {
			offer.Versions = slices.Compact(slices.Insert(offer.Versions, 0, strings.TrimSpace(columns[1])))
		}
	}
	if len(offer.Versions) > 0 {
		return offer
	}
	if output := ask("showpkg"); strings.HasPrefix(output, "Package: "+name+"\n") {
		_, providers, _ := strings.Cut(output, "\nReverse Provides:")
		for line := range strings.Lines(strings.TrimSpace(providers)) {
			provider, _, _ := strings.Cut(line, " ")
			offer.Providers = append(offer.Providers, provider)
		}
	}
	return offer
}

func (a apt) Refresh(ctx context.Context) error { return a.update(ctx, aptOptions()) }

// update fails for any source that cannot be fetched. apt only warns of most, and older versions have no switch for that.
func (r *runner) update(ctx context.Context, options []string) error {
	output, err := r.Change(ctx, "", slices.Concat([]string{"apt-get"}, options, []string{"-o", "APT::Update::Error-Mode=any", "update"})...)
	if _, failed, found := strings.Cut("\n"+output, "\nErr:"); err == nil && found {
		return lastWords("apt-get", "Err:"+failed)
	}
	return err
}

// AptConflict reads all the sources. One URL in two of them with different keys stops apt altogether.
func AptConflict(ctx context.Context) error {
	_, err := query(ctx, "", slices.Concat([]string{"apt-get"}, readOnly(), []string{"--print-uris", "update"})...)
	if err != nil && strings.Contains(err.Error(), "Conflicting values") {
		return err
	}
	return nil
}

// FetchAptSource fetches the lists of one file of sources, and leaves the others' as they are.
func (m *Manager) FetchAptSource(ctx context.Context, file string) error {
	alone := []string{"Dir::Etc::SourceList=" + file, "Dir::Etc::SourceParts=/dev/null"}
	err := m.update(ctx, readOnly(append(alone, "APT::Get::List-Cleanup=false", "Acquire::AllowInsecureRepositories=false")...))
	if err != nil {
		return err
	}
	// For a component that does not exist apt fetches nothing, and succeeds.
	lists, err := query(ctx, "", slices.Concat([]string{"apt-get"}, readOnly(alone...), []string{"indextargets", "Created-By: Packages"})...)
	if strings.TrimSpace(lists) == "" {
		return cmp.Or(err, errors.New("it has no list of packages for these components and this architecture"))
	}
	return nil
}
