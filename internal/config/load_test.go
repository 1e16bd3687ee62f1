package config_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/kinds"
)

func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")
	m.Run()
}

func document(name, spec string) string {
	return "---\n{apiVersion: keelson.dev/v1, kind: NodeConfig, metadata: {name: " + name + "}, spec: {" + spec + "}}\n"
}

type failer interface{ Fatal(...any) }

func load(t failer, text string) *config.Set {
	set, findings := config.Load([]config.Input{{Name: "f.yaml", Data: []byte(text)}}, kinds.All())
	if err := findings.Err(); err != nil {
		t.Fatal(err)
	}
	return set
}

const clean = `apiVersion: keelson.dev/v1
kind: NodeConfig
metadata:
  name: base
spec:
  sysctls:
    kernel.shmmax: 18446744073692774399
  files:
    - path: /etc/a
      mode: "0600"
      content: |
        one / é 😀
    - path: /etc/b
      mode: "0600"
      content: ""
`

func TestEveryWayToSaveAConfigGivesTheSame(t *testing.T) {
	const asJSON = `{"apiVersion":"keelson.dev/v1","kind":"NodeConfig","metadata":{"name":"base"},"spec":{"sysctls":{"kernel.shmmax":18446744073692774399},` +
		`"files":[{"path":"/etc/a","mode":"0600","content":"one / é 😀\n"},{"path":"/etc/b","mode":"0600","content":""}]}}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want, _ := load(t, clean).Encode()
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\uFEFF" + clean,
		"UTF-16":          utf16,
		"empty documents": "---\n---\n# nothing\n---\n" + clean + "...\n---\n",
		"comments":        strings.ReplaceAll(clean, ":\n", ": # why\n"),
		"anchors": strings.Replace(strings.Replace(clean, "- path: /etc/a", "- &a\n      path: /etc/a", 1),
			"- path: /etc/b\n      mode: \"0600\"", "- <<: *a\n      path: /etc/b", 1),
		"JSON":           asJSON,
		"JSON with tabs": strings.NewReplacer("{", "{\n\t", ",", ",\n\t").Replace(asJSON),
		"JSON in ASCII":  strings.NewReplacer("/", `\/`, "é", `\u00e9`, "😀", `\ud83d\ude00`).Replace(asJSON),
		"List":           `{"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": [` + asJSON + `]}`,
		"being deleted":  strings.Replace(clean, "  name:", "  generateName: b\n  selfLink: /x\n  deletionTimestamp: 2020-01-01T00:00:00Z\n  deletionGracePeriodSeconds: 0\n  name:", 1),
		"kubectl get":    strings.Replace(clean, "  name:", "  uid: x\n  generation: 3\n  creationTimestamp: 2020-01-01T00:00:00Z\n  name:", 1) + "status: {a: 1}\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got, _ := load(t, text).Encode(); !cmp.Equal(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

// Each file in testdata/invalid is followed, after a line of "# findings", by all that is said of it.
func TestEveryFindingIsReportedAtOnce(t *testing.T) {
	names, _ := filepath.Glob("testdata/invalid/*.yaml")
	if len(names) == 0 {
		t.Fatal("no cases")
	}
	for _, name := range names {
		data, _ := os.ReadFile(name)
		text, want, _ := strings.Cut(string(data), "# findings\n")
		set, findings := config.Load([]config.Input{{Name: "f", Data: []byte(text)}}, kinds.All())
		findings = append(findings, set.Check(config.NewNode("node", nil), true)...)
		findings.Sort()
		got := "# " + strings.ReplaceAll(findings.Error(), "\n", "\n# ") + "\n"
		if os.Getenv("UPDATE") != "" {
			_ = os.WriteFile(name, []byte(text+"# findings\n"+got), 0o644)
		} else if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
			t.Errorf("%s (-want +got), which UPDATE=1 rewrites:\n%s", name, diff)
		}
	}
}

func TestAFolderIsReadToAnyDepthAndOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"d/a.yaml", "d/sub/b.YML", "d/c.json", "d/README.md", "d/.hidden.yaml", "d/.git/e.yaml"} {
		_, _ = os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, nil, 0o644)
	}
	if err := os.Symlink("..", "d/sub/loop"); err != nil {
		t.Fatal(err)
	}
	inputs, err := config.Read([]string{"d", "d/a.yaml", "-"}, strings.NewReader(""), ".yaml", ".yml", ".json")
	var names []string
	for _, input := range inputs {
		names = append(names, input.Name)
	}
	if got := strings.Join(names, " "); err != nil || got != "d/a.yaml d/c.json d/sub/b.YML <stdin>" {
		t.Errorf("read %s, %v", got, err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := config.Read([]string{"-", "missing.yaml"}, endless{})
	const want = "<stdin>: error: the input is over the limit of 32 MiB\n  hint: apply it in parts, and ship large files as packages\n" +
		"missing.yaml: error: cannot be read: no such file or directory"
	if err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestEveryExampleIsValid(t *testing.T) {
	entries, err := os.ReadDir("../../examples")
	if err != nil || len(entries) == 0 {
		t.Fatal("no examples", err)
	}
	for _, entry := range entries {
		inputs, err := config.Read([]string{"../../examples/" + entry.Name()}, nil, ".yaml")
		set, findings := config.Load(inputs, kinds.All())
		findings = slices.DeleteFunc(append(findings, set.Check(config.NewNode("node", nil), false)...), func(f *finding.Finding) bool {
			return strings.HasSuffix(f.Message, "is not among the inputs") // An example's reader brings the Secrets.
		})
		if err != nil || len(findings) > 0 || len(set.Configs)+len(set.Services) == 0 {
			t.Errorf("%s: %v %v", entry.Name(), err, findings)
		}
	}
}
