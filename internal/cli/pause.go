//go:build linux

package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/store"
)

type pauseReport struct {
	Paused bool `json:"paused"`
	*store.Pause
}

func (a *app) pauseCommand() *cobra.Command {
	var duration time.Duration
	var reason string
	cmd := &cobra.Command{
		Use: "pause", Short: "Stop all applies and repairs on this host, across reboots", Args: cobra.NoArgs,
		Example: `  keelson pause --for 2h --reason "debugging the disks"`,
	}
	cmd.RunE = a.onHost(func(_ context.Context, h *hostRun, _ []string) error {
		pause := &store.Pause{Since: h.Now(), Reason: reason}
		if cmd.Flags().Changed("for") {
			if duration <= 0 {
				return errors.New("--for needs a time above zero, such as 30m or 2h")
			}
			pause.Until = pause.Since.Add(duration)
		}
		if err := h.Store.SetPause(pause); err != nil {
			return err
		}
		h.report(pauseReport{true, pause}, func(p *printer) { p.line(yellow, "This host is %s.", pause) })
		return nil
	})
	cmd.Flags().DurationVar(&duration, "for", 0, "how long, such as 30m or 2h (default: until keelson resume)")
	cmd.Flags().StringVar(&reason, "reason", "", "why, for whoever runs into the pause")
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "resume", Short: "End a pause", Args: cobra.NoArgs,
		RunE: a.onHost(func(_ context.Context, h *hostRun, _ []string) error {
			if err := h.Store.SetPause(nil); err != nil {
				return err
			}
			h.report(pauseReport{}, func(p *printer) { p.line(green, "This host is not paused.") })
			return nil
		}),
	}
}
