//go:build linux

package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/engine"
)

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use: "watch", Short: "Stay up and repair drift in what was applied", Args: cobra.NoArgs,
		Long: `Watch repairs drift as it happens, and follows what apply and delete change while it runs.
Stopping it changes nothing. With -o json it prints one event on each line.`,
		RunE: a.onHost(func(ctx context.Context, h *hostRun, _ []string) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			h.Progress = func(string) {}
			return h.Watch(ctx, watchLog{h})
		}),
	}
}

// watchLog prints what a watch does. It never prints content.
type watchLog struct{ *hostRun }

type watchEvent struct {
	Time        time.Time `json:"time"`
	Event       string    `json:"event"`
	ID          string    `json:"id,omitempty"`
	Message     string    `json:"message"`
	Transaction int       `json:"transaction,omitempty"`
}

func (l watchLog) print(color style, e watchEvent) {
	if e.Time = l.Now(); l.output == "json" {
		l.out.json(e, "")
		return
	}
	l.out.span(faint, e.Time.Format(time.RFC3339)+" ")
	l.out.line(color, "%s: %s", strings.TrimSpace(e.Event+" "+e.ID), e.Message)
}

func (l watchLog) Watching(revision, resources int) {
	l.print(green, watchEvent{Event: "watching", Message: count(resources, "resource"), Transaction: revision})
	_ = l.out.Flush()
}

func (l watchLog) Repaired(result *engine.Result) {
	for _, planned := range result.Changes {
		c := newChange(planned, false)
		l.print(plain, watchEvent{Event: "repaired", ID: c.ID, Message: c.brief(), Transaction: result.Transaction})
	}
	_ = l.out.Flush()
}

func (l watchLog) Drifted(planned *engine.Planned) {
	c := newChange(planned, false)
	l.print(yellow, watchEvent{Event: "drifted", ID: c.ID, Message: "only reported; the repair would be: " + c.brief()})
	_ = l.out.Flush()
}

func (l watchLog) Trouble(id, message string) {
	l.print(red, watchEvent{Event: "trouble", ID: id, Message: message})
	_ = l.out.Flush()
}

func (c *change) brief() string {
	if summary := c.summary(); summary != "" {
		return summary
	}
	return string(c.Action)
}
