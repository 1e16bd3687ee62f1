package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"keelson.dev/keelson/internal/cli"
)

// TestCommand runs the cases of testdata/*.txt. A case starts with "=== name", and has sections that
// start with "-- file --" and with "-- $ arguments --", which holds all that the command prints.
// With UPDATE=1 in the environment it writes those sections instead.
func TestCommand(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		cases := strings.Split("\n"+string(data), "\n=== ")
		for i, text := range cases[1:] {
			name, _, _ := strings.Cut(text, "\n")
			t.Run(name, func(t *testing.T) {
				cases[i+1] = play(t, text)
				if diff := cmp.Diff(text, cases[i+1]); diff != "" && os.Getenv("UPDATE") == "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
		if os.Getenv("UPDATE") != "" {
			write(t, file, strings.Join(cases, "\n=== ")[1:])
		}
	}
}

func play(t *testing.T, text string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	sections := strings.Split(text, "\n-- ")
	for i, section := range sections[1:] {
		title, body, _ := strings.Cut(section+"\n", " --\n")
		if command, ok := strings.CutPrefix(title, "$ "); ok {
			sections[i+1] = strings.TrimSuffix(title+" --\n"+transcript(t, "", strings.Fields(command)...), "\n")
		} else {
			write(t, title, body)
		}
	}
	return strings.Join(sections, "\n-- ") + "\n"
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// transcript runs an import, checks that what it prints is valid, and returns all that a user sees.
func transcript(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	var out, errs, report strings.Builder
	code := cli.Main(append([]string{"import"}, args...), strings.NewReader(stdin), &out, &errs)
	if out.Len() > 0 && cli.Main([]string{"validate", "-f", "-"}, strings.NewReader(out.String()), &report, &report) != 0 {
		t.Errorf("the output is not valid:\n%s%s", &out, &report)
	}
	text := strings.ReplaceAll(out.String(), "apiVersion: keelson.dev/v1\nkind: NodeConfig\nmetadata:\n  name:", "NodeConfig")
	for line := range strings.Lines(errs.String()) {
		text += "! " + line
	}
	return text + fmt.Sprintf("exit %d\n", code)
}

func TestSysctlEncodings(t *testing.T) {
	const want = "NodeConfig sysctl\nspec:\n  sysctls:\n    a.b: \"1\"\nexit 0\n"
	for name, input := range map[string]string{
		"CRLF":            "# c\r\na.b = 1\r\n",
		"byte-order mark": "\ufeffa.b = 1",
		"UTF-16":          "\xff\xfea\x00.\x00b\x00=\x001\x00",
		"Latin-1 comment": "# caf\xe9\na.b = 1\n",
	} {
		if diff := cmp.Diff(want, transcript(t, input, "sysctl", "-")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLinkToNullMasksAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "usr/lib/sysctl.d/a.conf", "a.a = 1\n")
	write(t, "etc/sysctl.d/b.conf", "b.b = 1\n")
	if err := os.Symlink(os.DevNull, "etc/sysctl.d/a.conf"); err != nil {
		t.Fatal(err)
	}
	const want = `NodeConfig sysctl
spec:
  sysctls:
    b.b: "1"
! usr/lib/sysctl.d/a.conf: warning: the file is left out: etc/sysctl.d/a.conf masks it
exit 0
`
	if diff := cmp.Diff(want, transcript(t, "", "sysctl", "usr/lib/sysctl.d", "etc/sysctl.d")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTooManyGlobs(t *testing.T) {
	const want = "! <stdin>:1001: error: over the limit of 1000 globs\nexit 1\n"
	if diff := cmp.Diff(want, transcript(t, strings.Repeat("a.* = 1\n", 2000), "sysctl", "-")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
