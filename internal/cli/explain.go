//go:build linux

package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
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
			session, request, err := open(ctx, h.Read, (*engine.Session).Current)
			if err != nil {
				return err
			}
			e := session.Explain(ctx, request, kind, key)
			if session.Close(); len(e.Declarations) == 0 {
				return request.Desired.NotManaged(kind, key, "this host")
			}
			h.report(e, func(p *printer) { printExplanation(p, e) })
			return nil
		}),
	}
}

func printExplanation(p *printer, e *engine.Explanation) {
	p.line(bold, "%s", e.ID)
	printDeclarations(p, e.ID, e.Declarations)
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
