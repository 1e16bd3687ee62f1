package config_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/kinds"
	"keelson.dev/keelson/internal/kinds/file"
)

// TestLayeringFollowsTheRules compares layering with a model of it: of the configs that match and speak
// of a key, those of the highest rank decide, and must agree.
func TestLayeringFollowsTheRules(t *testing.T) {
	scopes := []struct {
		fields  string
		rank    int
		matches bool
	}{
		{"", 0, true},
		{"nodeSelector: {},", 0, true},
		{"nodeSelector: {matchLabels: {tier: db}},", 1, true},
		{"nodeSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [db]}]},", 1, false},
		{"nodeNames: [other, node],", 2, true},
		{"nodeNames: [node], nodeSelector: {matchLabels: {tier: db}},", 2, true},
		{"nodeNames: [node], nodeSelector: {matchLabels: {tier: web}},", 2, false},
		{"nodeNames: [other],", 2, false},
	}
	rapid.Check(t, func(t *rapid.T) {
		text, best, said := "", -100, []string{"unmanaged"}
		for _, name := range rapid.SliceOfNDistinct(rapid.IntRange(0, 9), 1, 5, rapid.ID).Draw(t, "names") {
			scope, priority := rapid.SampledFrom(scopes).Draw(t, "scope"), rapid.IntRange(-1, 1).Draw(t, "priority")
			value, key := rapid.SampledFrom([]string{"1", "2", "unmanaged"}).Draw(t, "value"), rapid.SampledFrom([]string{"vm.a", "vm/a"}).Draw(t, "key")
			item := fmt.Sprintf("sysctls: {%s: %s}", key, value)
			if value == "unmanaged" {
				item = "unmanaged: [sysctl:" + key + "]"
			}
			text += document(fmt.Sprint("c", name), fmt.Sprintf("%s priority: %d, %s", scope.fields, priority, item))
			if rank := 3*priority + scope.rank; scope.matches && rank > best {
				best, said = rank, []string{value}
			} else if scope.matches && rank == best && !slices.Contains(said, value) {
				said = append(said, value)
			}
		}
		desired, err := load(t, text).Desired(config.NewNode("node", map[string]string{"tier": "db"}))
		got := "unmanaged"
		if items := desired.Items["sysctl"]; len(items) > 0 {
			got = items[0].Spec.String()
		}
		if conflict := len(said) > 1; conflict != (err != nil) || !conflict && got != said[0] {
			t.Fatalf("got %s, %v; want %v from:\n%s", got, err, said, text)
		}
	})
}

func TestTheWinnerReplacesAnItemWhole(t *testing.T) {
	set := load(t, document("base", `files: [{path: /etc//a/, content: base, mode: "0600", onChange: {reboot: true}}]`)+
		document("host", `nodeNames: [node], onChange: {restart: [a]}, files: [{path: /etc/a, content: host}]`))
	desired, err := set.Desired(config.NewNode("node", nil))
	if err != nil || len(desired.Items["file"]) != 1 {
		t.Fatal(desired.Items, err)
	}
	item := desired.Items["file"][0]
	if got := fmt.Sprintf("%s %s %v", item.ID(), item.Spec, item.OnChange); got != "file:/etc/a File of 4 bytes {[a.service] [] false false []}" {
		t.Error(got)
	}
}

func TestTemplates(t *testing.T) {
	const steps, size = "the template is over the limit of 1000000 steps", "the template's output is over the limit of 8 MiB"
	for template, want := range map[string]string{
		`{{ .Node.Name }} {{ .Node.Labels.tier | upper }}`:                                               "node DB",
		`{{ index .Node.Labels "a/b" | default "none" | quote }}`:                                        `"none"`,
		`{{ range $k, $v := .Node.Labels }}{{ trimPrefix "kubernetes.io/" $k }} {{ end }}`:               "arch hostname os tier ",
		`{{ index (splitList "b" (replace "d" "abc" .Node.Labels.tier)) 1 }}`:                            "c",
		`{{ $s := printf "%999999s" "a" }}{{ range 300000 }}{{ contains " b" $s | not | not }}{{ end }}`: steps,
		`{{ slice .Node.Labels.tier 1 2 }}`:                                                              "b",
		`{{ .Node.Labels.zone }}`:                                                                        `map has no entry for key "zone"`,
		`{{ range 100000000000 }}{{ end }}`:                                                              steps,
		`{{ range 10000 }}{{ range 10000 }}{{ continue }}{{ end }}{{ end }}`:                             steps,
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`:                                  "exceeded maximum template depth",
		`{{ range 100000 }}{{ printf "%1000d" 1 }}{{ end }}`:                                             size,
		`{{ $s := "x" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}`:                                   size,
		`{{ $s := printf "%99999d" 1 }}{{ replace " " $s $s }}`:                                          size,
	} {
		spec := "files: [{path: /a, template: '" + template + "'}]"
		set, findings := config.Load([]config.Input{{Data: []byte(document("base", spec))}}, kinds.All())
		got := findings.Error()
		if len(findings) == 0 {
			desired, err := set.Desired(config.NewNode("node", map[string]string{"tier": "db"}))
			if got = desired.Items["file"][0].Spec.(*file.Spec).Content; err == nil && got != want {
				t.Errorf("%s gives %q, want %q", template, got, want)
			} else if err != nil {
				got = err.Error()
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %q, want %q", template, got, want)
		}
	}
}

func TestATemplateIsStoppedBeforeItBuildsTooMuch(t *testing.T) {
	for _, function := range []string{"print", "js", `printf ""`} {
		template := `{{ $s := printf "%999999d" 1 }}{{ ` + function + strings.Repeat(" $s", 100) + " }}"
		input := config.Input{Data: []byte(document("base", "files: [{path: /a, template: '"+template+"'}]"))}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, findings := config.Load([]config.Input{input}, kinds.All())
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; spent > 8*config.MaxTemplateBytes || !strings.Contains(findings.Error(), "over the limit of 8 MiB") {
			t.Errorf("%s takes %d MiB, and gives %q", function, spent>>20, findings)
		}
	}
}
