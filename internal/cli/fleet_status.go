package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/fleet"
)

func (f *fleetRun) statusCommand() *cobra.Command {
	var watch, wait bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "status [CONFIG...]", Short: "Show how far each config has got, and why anything waits",
		Example: f.examples("status --watch", "status storage --wait --timeout 30m"),
	}
	cmd.RunE = f.onCluster(func(ctx context.Context, names []string) error {
		switch {
		case cmd.Flags().Changed("timeout") && !wait:
			return errors.New("--timeout is for --wait")
		case timeout < 0:
			return errors.New("--timeout needs a time such as 30m, or 0 for none")
		case watch || wait:
			return f.followStatus(ctx, names, watch, wait, timeout)
		}
		status, err := f.client.Status(ctx, names)
		if err == nil {
			f.report(status, func(p *printer) { f.printStatus(p, status) })
		}
		return err
	})
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "follow the progress until interrupted")
	cmd.Flags().BoolVar(&wait, "wait", false, "exit with 0 once the configs are on every node, and with 1 as soon as one is stalled")
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "with --wait, exit with 1 after this long (default: never)")
	return cmd
}

func (f *fleetRun) printStatus(p *printer, status *fleet.Status) {
	if status.Pause != nil {
		p.line(yellow, "%s", f.describeFleetPause(status.Pause))
		p.line(plain, "")
	}
	var rows []row
	for _, c := range status.Configs {
		rows = append(rows, row{conditionStyle(c.Condition), []string{
			c.Name, describeVersion(&c), describeCounts(&c), fmt.Sprint(c.Drifted), fmt.Sprint(c.Failed), describeWaves(&c), describeState(&c),
		}, reasons(&c)})
	}
	if len(rows) == 0 {
		p.line(plain, "There are no configs.")
	} else {
		p.table("CONFIG VERSION APPLIED DRIFTED FAILED WAVE STATUS", rows)
	}
	rows = nil
	for _, m := range status.Maintenance {
		rows = append(rows, row{yellow, []string{m.Node, m.Stage, string(m.Disruption), localTime(m.Since), abridge(m.Configs, 3)}, nonEmpty(m.Message)})
	}
	printSection(p, "NODE MAINTENANCE DISRUPTION SINCE FOR", rows)
	rows = nil
	for _, policy := range status.Policies {
		r := row{conditionStyle(policy.Condition), []string{policy.Name, fmt.Sprintf("%d/%d", policy.Updated, policy.Nodes), fmt.Sprint(policy.Unavailable), policy.Reason}, nil}
		if policy.Condition.Condition != v1.Ready {
			r.below = nonEmpty(policy.Message)
		}
		rows = append(rows, r)
	}
	printSection(p, "POLICY UPDATED UNAVAILABLE STATUS", rows)
	printServices(p, status)
}

func printSection(p *printer, header string, rows []row) {
	if len(rows) > 0 {
		p.line(plain, "")
		p.table(header, rows)
	}
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func conditionStyle(c fleet.Condition) style {
	return map[string]style{v1.Reconciling: yellow, v1.Stalled: red}[c.Condition]
}

func (f *fleetRun) describeFleetPause(pause *fleet.Pause) string {
	return because("The fleet has been paused since "+localTime(pause.Since), pause.Reason) + ". " + f.name + " resume ends that."
}

func describeVersion(c *fleet.ConfigStatus) string {
	switch {
	case c.Version == 0:
		return "-"
	case c.Undo != nil && c.Undo.To == 0:
		return fmt.Sprintf("none (%d undone)", c.Version)
	case c.Undo != nil:
		return fmt.Sprintf("%d (%d undone)", c.Undo.To, c.Undo.From)
	case c.Deleted:
		return "deleted"
	}
	return fmt.Sprint(c.Version)
}

func describeCounts(c *fleet.ConfigStatus) string {
	if c.Undo != nil || c.Nodes == 0 && c.Remaining > 0 {
		return fmt.Sprintf("%d left", c.Remaining)
	}
	return fmt.Sprintf("%d/%d", c.Applied, c.Nodes)
}

func describeWaves(c *fleet.ConfigStatus) string {
	var waves []string
	for _, wave := range c.Waves {
		text := fmt.Sprintf("%d (up to %s)", wave.Number, count(int(wave.Size), "node"))
		if len(c.Waves) > 1 {
			text = cmp.Or(wave.Policy, "default") + ": " + text
		}
		waves = append(waves, text)
	}
	if c.Finished || len(waves) == 0 {
		return "-"
	}
	return abridge(waves, 3)
}

func describeState(c *fleet.ConfigStatus) string {
	if c.Condition.Condition == v1.Ready && !c.Finished {
		return string(v1.WaitSoaking)
	}
	return c.Reason
}

// reasons gives a sentence for each thing that a config waits for.
func reasons(c *fleet.ConfigStatus) (lines []string) {
	said := func(text string) bool {
		return slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) })
	}
	if c.Condition.Condition != v1.Ready && (len(c.Waits) == 0 || c.Stalled()) {
		lines = nonEmpty(c.Message)
	}
	for _, wait := range c.Waits {
		if said(wait.Message) || wait.Reason == v1.WaitHalted && len(lines) > 0 && c.Reason == string(v1.WaitHalted) {
			continue
		}
		if lines = append(lines, wait.Message); wait.Nodes > 1 {
			lines[len(lines)-1] += " (and " + count(int(wait.Nodes-1), "more node") + ")"
		}
	}
	if c.Pause != nil && !slices.ContainsFunc(c.Waits, func(w v1.Wait) bool { return w.Reason == v1.WaitPaused && strings.Contains(w.Message, c.Pause.Reason) }) {
		lines = append(lines, because("its rollout is paused", c.Pause.Reason))
	}
	return lines
}
