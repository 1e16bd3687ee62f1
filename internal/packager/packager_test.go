//go:build linux

package packager

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"keelson.dev/keelson/internal/host"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheTablesOfBothDnfs(t *testing.T) {
	want := []Move{{"kernel", "6.2-1", false}, {"a-very-long-name", "1:2.0-1", false}, {"former", "", true}, {"fmt", "11.0-2", false}, {Name: "old"}}
	for _, table := range []string{`
 Package  Arch   Version Repository Size
=========================================
Installing:
 kernel   x86_64 6.2-1   base       1 M
Installing dependencies:
 a-very-long-name
          noarch 1:2.0-1 base       6 k
     replacing  former.noarch 1.0-1
Upgrading:
 fmt      x86_64 11.0-2  base       6 k
Removing:
 kernel   x86_64 6.0-1   @base      1 M
Removing dependent packages:
 old      noarch 1.0-1   @base      4
Skipping packages with broken dependencies:
 stuck    noarch 2.0-1   base       4 k
`, `Package           Arch   Version  Repository      Size
Installing:
 kernel           x86_64 0:6.2-1  base         1.0 MiB
Installing dependencies:
 a-very-long-name noarch 1:2.0-1  base         6.0 KiB
   replacing former noarch 0:1.0-1 base        1.0 KiB
Upgrading:
 fmt              x86_64 0:11.0-2 base       264.1 KiB
   replacing fmt  x86_64 0:10.2-4 <unknown>  371.4 KiB
Removing:
 old              noarch 0:1.0-1  base         4.0   B
`} {
		moves, _ := parseTable(table)
		equal(t, moves, want)
	}
}

func TestDnf5MixesActionsWithDo(t *testing.T) {
	words, stdin := dnfCall(Request{Install: []Target{{"a", "1-1"}, {Name: "b"}}, Remove: []string{"c"}}, true, "-y")
	_, call, _ := strings.Cut(strings.Join(words, " ")+stdin, " -y ")
	equal(t, call, "do --action=remove c --action=install a-1-1 b")
}

func TestAnRpmPinMayLeaveOutTheEpochAndRelease(t *testing.T) {
	for pin, want := range map[string]bool{"1.2": true, "1.2-3.el9": true, "4:1.2": true, "1": false, "1.2-3": false, "0:1.2": false} {
		if RedHat.Matches(pin, "4:1.2-3.el9") != want {
			t.Errorf("%s: want %v", pin, want)
		}
	}
}

func TestWhatIsNeeded(t *testing.T) {
	db := Database{
		"user":   {needs: append(relations("mawk | awk, lib:any (>= 1)"), requirements("(python(abi) or other)")...)},
		"mawk":   {provides: []string{"mawk", "awk"}},
		"gawk":   {provides: []string{"awk"}},
		"lib":    {provides: []string{"lib"}, needs: relations("deep")},
		"deep":   {provides: []string{"deep"}},
		"python": {provides: []string{"python(abi)"}},
		"kernel": {Protected: runningKernel},
	}
	equal(t, db.Needed([]string{"gawk", "lib", "deep", "python", "kernel"}, nil),
		map[string]string{"lib": "user needs it", "deep": "lib needs it", "python": "user needs it", "kernel": runningKernel})
	equal(t, db.Needed([]string{"lib", "deep"}, []string{"user"}), map[string]string{})
}

func TestTheRunningKernelAndEssentialPackagesAreProtected(t *testing.T) {
	running := "linux-image-" + host.KernelRelease()
	db := Database{running: {}, "linux-image-1.0": {}, "dash": {stanza: "Package: dash\nEssential: yes"}}
	_ = apt{}.Relate(t.Context(), db)
	equal(t, []string{db[running].Protected, db["linux-image-1.0"].Protected, db["dash"].Protected}, []string{runningKernel, "", "the system cannot do without it"})
}

func TestPinsLeaveTheRestOfDnfsConfigAsItIs(t *testing.T) {
	const main, rest = "[main]\nexcludepkgs=a,b\n  c*\n", "[repo]\nexclude=d"
	pinned, _ := ParseExcludes(main + rest).With([]string{"x", "y"})
	equal(t, pinned, main+pinMarker+"exclude=x,y\n"+rest)
	e := ParseExcludes(pinned)
	restored, _ := e.With(nil)
	equal(t, [][]string{e.Pins, e.others, {restored}}, [][]string{{"x", "y"}, {"a", "b", "c*"}, {main + rest}})
}

func TestWaitingEndsAndNamesTheHolder(t *testing.T) {
	name, pid := filepath.Join(t.TempDir(), "lock.pid"), strconv.Itoa(os.Getpid())
	_ = os.WriteFile(name, []byte(pid), 0o600)
	err := host.AwaitLock(context.Background(), time.Now().Add(time.Millisecond), (&runner{pidFiles: []string{name}}).Busy)
	if !errors.Is(err, host.ErrBusy) || !host.Exists(name) {
		t.Fatal(err)
	}
	equal(t, err.Error(), "packager.test (process "+pid+") holds "+name+": try again when it is done")
}
