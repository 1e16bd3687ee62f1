//go:build e2e && linux

// Package commands times keelson's commands on each kind, with few items and with many.
package commands

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// Timed defines a shell function that runs keelson with a state folder of its own, and prints the milliseconds.
const Timed = `keelson() { command keelson "$@" --state-dir /var/lib/timed > output 2>&1 || { cat output; exit 1; }; }
	timed() { local began=${EPOCHREALTIME/.}; keelson "$@"; printf '%9d' $(((${EPOCHREALTIME/.} - began) / 1000)); }
`

// each ends with how many processes and threads the apply with no change started.
const each = `timed validate -f timed.yaml; timed plan -f timed.yaml; timed apply -f timed.yaml
	before=$(echo $BASHPID); timed apply -f timed.yaml; after=$(echo $BASHPID); grep -q '^No changes' output
	timed status; timed explain "$id"; timed history; timed rollback
	keelson apply -f timed.yaml; timed delete timed; printf '%9d' $((after - before - 1))`

// Kind makes the items of one field of a spec.
type Kind struct {
	// List is the field's value, with %s for the items.
	Field, List string
	Item        func(i int) string
	// ID is the first item's.
	ID string
	// Many is how many items are many, if that is not 200.
	Many int
}

// Numbered returns items that differ in a number.
func Numbered(format string) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, i) }
}

// Time logs a table, and fails for a kind that starts a process for each item when nothing changes.
// run runs a script on a host, in a folder where timed.yaml holds a config.
func Time(t *testing.T, run func(config, script string) string, kinds ...Kind) {
	t.Helper()
	const few = 5
	table := []string{"", "Milliseconds           Items validate     plan    apply    again   status  explain  history rollback   delete  started"}
	for _, kind := range kinds {
		var started [2]int
		many := cmp.Or(kind.Many, 200)
		for i, size := range []int{few, many} {
			items := make([]string, size)
			for i := range items {
				items[i] = kind.Item(i)
			}
			spec := kind.Field + ": " + fmt.Sprintf(kind.List, strings.Join(items, ", "))
			row := run("apiVersion: keelson.dev/v1\nkind: NodeConfig\nmetadata: {name: timed}\nspec: {"+spec+"}\n", Timed+"id="+kind.ID+"; "+each)
			started[i], _ = strconv.Atoi(strings.TrimSpace(row[len(row)-9:]))
			table = append(table, fmt.Sprintf("%-22s%6d%s", kind.Field, size, row))
		}
		if started[1]-started[0] > 5 {
			t.Errorf("with no change, %s start %d processes and threads for %d items, and %d for %d", kind.Field, started[0], few, started[1], many)
		}
	}
	t.Log(strings.Join(table, "\n"))
}
