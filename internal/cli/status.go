//go:build linux

package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/kinds/script"
	"keelson.dev/keelson/internal/store"
)

type statusReport struct {
	Node config.Node `json:"node"`
	// Configs are all that are applied, and Unmatched those of them that are not for this node.
	Configs       []string          `json:"configs"`
	Unmatched     []string          `json:"unmatched,omitempty"`
	Cluster       *clusterStatus    `json:"cluster,omitempty"`
	Revision      int               `json:"revision"`
	Applied       time.Time         `json:"applied,omitzero"`
	Resources     int               `json:"resources"`
	InSync        bool              `json:"inSync"`
	Drift         []change          `json:"drift"`
	Problems      []*engine.Problem `json:"problems"`
	Notes         []engine.Note     `json:"notes"`
	Watching      bool              `json:"watching"`
	Troubles      []store.Trouble   `json:"troubles,omitempty"`
	Paused        *store.Pause      `json:"paused,omitempty"`
	Interrupted   *store.Entry      `json:"interrupted,omitempty"`
	Trial         *trialReport      `json:"trial,omitempty"`
	Scripts       []script.Status   `json:"scripts,omitempty"`
	PendingReboot []string          `json:"pendingReboot,omitempty"`
}

// clusterStatus is for a host that an agent manages.
type clusterStatus struct {
	Revision string `json:"revision"`
}

func (a *app) statusCommand() *cobra.Command {
	var useExitCode, withDiffs bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show what is applied, what has drifted, and whether a reboot is due", Args: cobra.NoArgs,
		RunE: a.onHost(func(ctx context.Context, h *hostRun, _ []string) error {
			report, err := h.status(ctx, withDiffs)
			if err != nil {
				return err
			}
			if h.report(report, report.print); useExitCode && !report.InSync {
				return exitCode(2)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&useExitCode, "exit-code", false, "exit with 2 when the host is not as declared")
	cmd.Flags().BoolVar(&withDiffs, "diff", false, "show how the content of drifted files differs")
	return cmd
}

func (h *hostRun) status(ctx context.Context, withDiffs bool) (*statusReport, error) {
	s, request, err := open(ctx, h.Read, (*engine.Session).Current)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	plan := newChangeReport(request, s.Plan(ctx, request), withDiffs)
	r := &statusReport{
		Node: plan.Node, Configs: orEmpty(s.Configs()), Revision: s.State.Applied.ID, Applied: s.State.Applied.Time,
		Unmatched: slices.DeleteFunc(s.Configs(), func(name string) bool { return slices.Contains(plan.Configs, name) }),
		Resources: plan.Resources, Drift: plan.Changes, Problems: plan.Problems, Notes: plan.Notes,
		InSync:      len(plan.Changes)+len(plan.Problems) == 0 && s.Interrupted == nil,
		Interrupted: s.Interrupted, PendingReboot: s.PendingReboot(), Trial: newTrialReport(s.Trial),
	}
	r.Scripts = script.Folder{StateDir: h.Store.Dir}.Statuses()
	r.InSync = r.InSync && !slices.ContainsFunc(r.Scripts, halts)
	if assignment := request.Desired.Assignment; assignment != nil {
		r.Cluster, r.Configs = &clusterStatus{assignment.Revision}, slices.Sorted(slices.Values(plan.Configs))
		for _, hold := range assignment.Holds {
			r.Notes = append(r.Notes, engine.Note{ID: hold.Kind + ":" + hold.Key, Text: "held as it was: " + hold.Reason})
		}
	}
	if r.Paused, err = h.Store.Paused(h.Now()); err == nil {
		r.Watching, r.Troubles, err = h.Store.Watch()
	}
	return r, err
}

func (r *statusReport) print(p *printer) {
	p.line(plain, "Host:     %s", describeNode(r.Node))
	if len(r.Configs) == 0 {
		p.line(plain, "Configs:  none")
	} else {
		p.line(plain, "Configs:  %s", strings.Join(r.Configs, ", "))
		p.line(plain, "Revision: %d, applied %s", r.Revision, localTime(r.Applied))
	}
	if r.Cluster != nil {
		p.line(plain, "Cluster:  an agent applied %s", r.Cluster.Revision)
	}
	p.line(plain, "Watch:    %s", map[bool]string{true: "running", false: "not running"}[r.Watching])
	if r.Paused != nil {
		p.line(yellow, "This host is %s.", r.Paused)
	}
	if r.Trial.print(p); r.Interrupted != nil {
		p.line(red, "warning: %s", interruptedText(r.Interrupted))
	}
	if len(r.Drift) > 0 {
		p.line(yellow, "Drift in %s, shown as the repair:", count(len(r.Drift), "resource"))
	}
	for _, c := range r.Drift {
		c.print(p)
	}
	for _, problem := range r.Problems {
		p.line(red, "problem: %s", problem)
	}
	for _, t := range r.Troubles {
		next := t.NextTry.Local().Format(time.TimeOnly)
		if t.Error != "" {
			p.line(red, "failing: %s: %s; next try at %s", t.ID, t.Error, next)
		} else {
			p.line(yellow, "contested: %s: another program keeps changing it; no repair before %s", t.ID, next)
		}
	}
	printScripts(p, r.Scripts)
	(&changeReport{Node: r.Node, Unmatched: r.Unmatched, Notes: r.Notes}).printNotes(p)
	if printReboot(p, r.PendingReboot); r.InSync {
		p.line(green, "In sync: %s as declared.", count(r.Resources, "resource"))
	}
}

func interruptedText(entry *store.Entry) string {
	return fmt.Sprintf("transaction %d (%s) was interrupted; the next command that changes this host rolls it back first", entry.ID, entry.Command)
}
