// Package manual reads the docs' code blocks, and follows a page as its reader would.
package manual

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"keelson.dev/keelson/test/rig"
)

// Block is a fenced block of a page.
type Block struct{ Language, Text string }

// Blocks returns a page's blocks.
func Blocks(t *testing.T, page string) (blocks []Block) {
	t.Helper()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, Block{match[1], match[2]})
	}
	return blocks
}

// Follow saves each YAML block whose first line names a file, and runs each command of each console block. A command must print
// what the page shows, where … stands for any text, and on a line of its own for any lines. One that shows nothing must succeed.
func Follow(t *testing.T, page string, shell func(script string) (output string, status int)) {
	t.Helper()
	steps := 0
	for _, block := range Blocks(t, page) {
		if name := regexp.MustCompile(`^# (\S+\.yaml)\n`).FindStringSubmatch(block.Text); name != nil {
			block = Block{"console", "$ printf %s '" + strings.NewReplacer("'", `'\''`, "\n", `'$'\n''`).Replace(block.Text) + "' > " + name[1] + "\n"}
		}
		if block.Language != "console" {
			continue
		}
		for _, step := range strings.Split("\n"+block.Text, "\n$ ")[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			output, status := shell(command)
			output, shown = strings.TrimSpace(rig.WithoutProgress(output)), strings.TrimSpace(shown)
			if steps++; shown == "" && status != 0 || shown != "" && !pattern(shown).MatchString(squeeze(output)+"\n") {
				t.Fatalf("%s: $ %s\nshows:\n%s\nbut it exits with %d, and prints:\n%s", page, command, shown, status, output)
			}
			t.Logf("$ %.200s\n%s", command, output)
		}
	}
	if steps == 0 {
		t.Fatal(page, "has nothing to follow")
	}
}

// squeeze takes the padding out of tables.
func squeeze(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

func pattern(shown string) *regexp.Regexp {
	var lines strings.Builder
	for line := range strings.SplitSeq(regexp.QuoteMeta(squeeze(shown)), "\n") {
		if line == "…" {
			lines.WriteString(`(.*\n)*`)
		} else {
			lines.WriteString(strings.ReplaceAll(line, "…", ".*") + `\n`)
		}
	}
	return regexp.MustCompile("^" + lines.String() + "$")
}
