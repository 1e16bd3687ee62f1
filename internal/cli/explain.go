//go:build linux

package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/finding"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use: "explain ID", Short: "Show an item's value, the config that supplied it, those it beat, and the original",
		Example: "  keelson explain sysctl:vm.swappiness\n  keelson explain file:/etc/motd",
		Args:    cobra.ExactArgs(1),
		RunE: a.onHost(func(ctx context.Context, h *hostRun, args []string) error {
			kind, key, err := config.ParseID(args[0], h.kinds)
			if err != nil {
				return err
			}
			var e *engine.Explanation
			var desired *config.Desired
			err = h.current(ctx, func(s *engine.Session, request engine.Request) {
				e, desired = s.Explain(ctx, request, kind, key), request.Desired
			})
			if err != nil {
				return err
			} else if len(e.Declarations) == 0 {
				return notManaged(e.ID, desired.Items[kind])
			}
			h.report(e, func(p *printer) { printExplanation(p, e) })
			return nil
		}),
	}
}

func notManaged(id string, items []*config.Item) error {
	var ids []string
	for _, item := range items {
		ids = append(ids, item.ID())
	}
	if near := finding.Closest(id, ids); near != "" {
		return fmt.Errorf("%s is not managed on this host: did you mean %s?", id, near)
	}
	return fmt.Errorf("%s is not managed on this host", id)
}

func printExplanation(p *printer, e *engine.Explanation) {
	p.line(bold, "%s", e.ID)
	for _, d := range e.Declarations {
		verb, color, what := "beats ", faint, d.Part
		if d.Wins {
			verb, color = "set by", green
		}
		if d.Item != e.ID {
			what = strings.TrimSpace(d.Item + " " + what)
		}
		if what != "" {
			what += " = "
		}
		p.line(color, "  %s %s (%s, priority %d): %s%s", verb, d.Config, d.Scope, d.Priority, what, d.Value)
	}
	for _, r := range e.Resources {
		if r.Purpose != "" {
			p.line(plain, "  it is a %s", r.Purpose)
		} else if r.ID != e.ID {
			p.line(bold, "  %s", r.ID)
		}
		p.line(plain, "    wanted:   %s", describeFields(r.Wanted))
		if r.Drifted {
			p.line(yellow, "    current:  %s (drifted)", describeFields(r.Current))
		} else {
			p.line(plain, "    current:  %s", describeFields(r.Current))
		}
		p.line(plain, "    original: %s", strings.Replace(describeFields(r.Original), "does not", "did not", 1))
	}
}
