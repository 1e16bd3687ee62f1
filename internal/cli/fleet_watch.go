package cli

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/fleet"
)

// followStatus is status with --watch, --wait or both.
func (f *fleetRun) followStatus(ctx context.Context, names []string, watch, wait bool, timeout time.Duration) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	if timeout > 0 {
		ctx, stop = context.WithTimeout(ctx, timeout)
		defer stop()
	}
	w := &statusWatch{fleetRun: f, streams: watch, stop: stop}
	observer := fleet.Observer{Status: w.show, Lost: w.lose}
	if !wait {
		return f.client.Watch(ctx, names, observer)
	}
	err := f.client.Wait(ctx, names, observer)
	if f.output == "json" && !watch && w.last != nil {
		f.report(w.last, nil)
	}
	return err
}

// statusWatch shows a status as it changes: redrawn on a terminal, and otherwise as a line for each change.
type statusWatch struct {
	*fleetRun
	// streams says that JSON comes as a line for each change, and not once at the end.
	streams bool
	stop    func()

	last *fleet.Status
	// lost is why the cluster cannot be read.
	lost string
	// drawn counts the rows on the terminal, and logged holds the last line about each subject.
	drawn  int
	logged map[string]string
}

func (w *statusWatch) show(status *fleet.Status) {
	if w.lost != "" && !w.redraws() {
		w.warn("the cluster answers again")
	}
	changed := !reflect.DeepEqual(status, w.last)
	w.last, w.lost = status, ""
	switch {
	case w.redraws():
		w.redraw()
	case w.output != "json":
		w.log()
	case w.streams && changed:
		w.reported = true
		w.out.json(status, "")
	}
	if w.out.Flush() != nil {
		w.stop()
	}
}

func (w *statusWatch) lose(err error) {
	first := w.lost == ""
	if w.lost = err.Error() + "; trying again"; w.redraws() && w.last != nil {
		w.redraw()
		_ = w.out.Flush()
	} else if first {
		w.warn(w.lost)
	}
}

func (w *statusWatch) warn(text string) {
	w.err.line(yellow, "%s %s", time.Now().Format(time.TimeOnly), text)
	_ = w.err.Flush()
}

func (w *statusWatch) redraws() bool { return w.out.terminal && w.output != "json" }

// redraw cannot reach what has scrolled off the screen, so it shows no more than fits, and what is done goes first.
func (w *statusWatch) redraw() {
	width, height := w.out.size()
	shown := *w.last
	lines := w.frame(&shown, 0)
	if rowsOf(lines, width) >= height {
		shown.Configs = slices.DeleteFunc(slices.Clone(shown.Configs), func(c fleet.ConfigStatus) bool { return c.Done() })
		lines = w.frame(&shown, len(w.last.Configs)-len(shown.Configs))
	}
	for len(lines) > 1 && rowsOf(lines, width) >= height {
		lines = append(lines[:len(lines)-2], "…\n")
	}
	if w.drawn > 0 {
		_, _ = fmt.Fprintf(w.out, "\x1b[%dA\r\x1b[J", w.drawn)
	}
	_, _ = w.out.WriteString(strings.Join(lines, ""))
	w.drawn = rowsOf(lines, width)
}

// frame returns the lines of a status, as the printer would write them.
func (w *statusWatch) frame(status *fleet.Status, hidden int) []string {
	var text strings.Builder
	p := &printer{Writer: bufio.NewWriter(&text), color: w.out.color}
	if w.lost != "" {
		p.line(red, "%s", w.lost)
	}
	if hidden > 0 {
		p.line(green, "Finished, and not shown: %s.", count(hidden, "config"))
	}
	if len(status.Configs) > 0 || hidden == 0 {
		w.printStatus(p, status)
	}
	_ = p.Flush()
	return slices.Collect(strings.Lines(text.String()))
}

// rowsOf counts the rows that lines take on a terminal that wraps them.
func rowsOf(lines []string, width int) (rows int) {
	for _, line := range lines {
		columns, escaped := 0, false
		for _, r := range strings.TrimSuffix(line, "\n") {
			if escaped = escaped || r == '\x1b'; !escaped {
				columns++
			}
			escaped = escaped && r != 'm'
		}
		rows += 1 + max(columns-1, 0)/width
	}
	return rows
}

func (w *statusWatch) log() {
	now := map[string]string{}
	say := func(subject string, s style, text string) {
		if now[subject] = text; w.logged[subject] != text {
			w.out.line(s, "%s %s: %s", time.Now().Format(time.TimeOnly), subject, text)
		}
	}
	if pause := w.last.Pause; pause != nil {
		say("fleet", yellow, because("paused", pause.Reason))
	}
	for _, c := range w.last.Configs {
		counts := describeCounts(&c)
		if strings.Contains(counts, "/") {
			counts = "applied " + counts
		}
		text := fmt.Sprintf("%s, version %s, %s", describeState(&c), describeVersion(&c), counts)
		if waves := describeWaves(&c); waves != "-" {
			text += ", wave " + waves
		}
		if c.Drifted > 0 {
			text += fmt.Sprintf(", drifted on %d", c.Drifted)
		}
		say("config "+c.Name, conditionStyle(c.Condition), because(text, v1.Clip(strings.Join(reasons(&c), "\n"))))
	}
	for _, m := range w.last.Maintenance {
		say("node "+m.Node, yellow, because(fmt.Sprintf("%s (%s)", m.Stage, m.Disruption), m.Message))
	}
	for _, policy := range w.last.Policies {
		if policy.Paused || policy.Condition.Condition == v1.Stalled {
			say("policy "+policy.Name, conditionStyle(policy.Condition), because(policy.Reason, policy.Message))
		}
	}
	endings := map[string]string{"fleet": "resumed", "config": "removed", "node": "out of maintenance", "policy": "no longer holds its nodes"}
	for _, subject := range slices.Sorted(maps.Keys(w.logged)) {
		if kind, _, _ := strings.Cut(subject, " "); now[subject] == "" {
			say(subject, plain, endings[kind])
			delete(now, subject)
		}
	}
	w.logged = now
}
