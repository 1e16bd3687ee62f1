//go:build linux

package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/finding"
)

const pruneHelp = "these are all the configs: remove any other that is applied"

func (a *app) planCommand() *cobra.Command {
	var files []string
	var prune, useExitCode bool
	cmd := &cobra.Command{
		Use: "plan -f FILE", Short: "Show what apply would change, and the disruption", Args: noFileArguments,
		RunE: a.onHost(func(ctx context.Context, h *hostRun, _ []string) error {
			edit, err := h.edit("apply", files, prune)
			if err != nil {
				return err
			}
			return h.plan(ctx, func(s *engine.Session) (engine.Request, error) { return s.Request(edit) }, useExitCode)
		}),
	}
	a.addEditFlags(cmd, &files)
	cmd.Flags().BoolVar(&prune, "prune", false, pruneHelp)
	cmd.Flags().BoolVar(&useExitCode, "exit-code", false, "exit with 2 when there are changes")
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	var files []string
	var prune bool
	cmd := &cobra.Command{
		Use: "apply -f FILE", Short: "Add or replace configs by name, and bring the host to them", Args: noFileArguments,
		Long: `Apply adds or replaces configs by name and brings the host to all that are applied, in one transaction.
If a change fails, everything is rolled back. It never reboots, and says when a reboot is due.`,
	}
	dryRun := addDryRunFlag(cmd)
	cmd.RunE = a.onHost(func(ctx context.Context, h *hostRun, _ []string) error {
		edit, err := h.edit("apply", files, prune)
		if err != nil {
			return err
		}
		return h.apply(ctx, func(s *engine.Session) (engine.Request, error) { return s.Request(edit) }, *dryRun)
	})
	a.addEditFlags(cmd, &files)
	cmd.Flags().BoolVar(&prune, "prune", false, pruneHelp)
	return cmd
}

func (a *app) deleteCommand() *cobra.Command {
	var files []string
	var ignoreMissing bool
	cmd := &cobra.Command{Use: "delete (NAME... | -f FILE)", Short: "Remove configs and restore what they managed"}
	dryRun := addDryRunFlag(cmd)
	cmd.RunE = a.onHost(func(ctx context.Context, h *hostRun, names []string) error {
		if len(names)+len(files) == 0 {
			return errors.New("nothing to delete: name a config, or give its file with -f; keelson status lists them")
		}
		labels, err := h.givenLabels()
		if err == nil && len(files) > 0 {
			var given engine.Edit
			if given, err = h.edit("delete", files, false); err == nil {
				names = append(names, slices.Sorted(maps.Keys(given.Add.Configs))...)
			}
		}
		if err != nil {
			return err
		}
		return h.apply(ctx, func(s *engine.Session) (engine.Request, error) {
			return s.Request(engine.Edit{
				Command: describeCommand("delete", names), Remove: names, IgnoreMissing: ignoreMissing,
				TakeOver: h.takeOver, NodeName: h.nodeName, Labels: labels,
			})
		}, *dryRun)
	})
	a.addEditFlags(cmd, &files)
	cmd.Flags().BoolVar(&ignoreMissing, "ignore-not-found", false, "take a config that is not applied as deleted")
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	var to int
	cmd := &cobra.Command{
		Use: "rollback", Short: "Go back to the configs that were applied before", Args: cobra.NoArgs,
		Long: "Rollback brings the host to the revision before the present one. Run again, it goes further back.",
	}
	dryRun := addDryRunFlag(cmd)
	cmd.RunE = a.onHost(func(ctx context.Context, h *hostRun, _ []string) error {
		return h.apply(ctx, func(s *engine.Session) (engine.Request, error) { return s.Rollback(to) }, *dryRun)
	})
	cmd.Flags().IntVar(&to, "to", 0, "the revision to go to, as keelson history numbers it")
	return cmd
}

func (a *app) addEditFlags(cmd *cobra.Command, files *[]string) {
	addFileFlag(cmd, files)
	cmd.Flags().BoolVar(&a.takeOver, "take-over", false, "make the configs that a cluster's agent left this host's own")
}

func addDryRunFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("dry-run", false, "show the plan and change nothing")
}

// edit loads the files of a command, before any lock is taken or any folder made.
func (h *hostRun) edit(verb string, files []string, prune bool) (engine.Edit, error) {
	labels, err := h.givenLabels()
	if err != nil {
		return engine.Edit{}, err
	}
	h.Preload()
	set, findings, err := h.load(files)
	if err == nil && (prune || verb == "delete") && len(set.Configs) == 0 && len(findings) == 0 {
		findings.Errorf(finding.Position{}, "there is no %s in the input", config.KindNodeConfig)
	}
	if err != nil {
		return engine.Edit{}, err
	} else if err := findings.Err(); err != nil {
		return engine.Edit{}, err
	}
	if verb != "delete" {
		h.err.findings(findings)
	}
	if prune {
		verb += " --prune"
	}
	command := describeCommand(verb, slices.Sorted(maps.Keys(set.Configs)))
	return engine.Edit{Command: command, Add: set, Prune: prune, TakeOver: h.takeOver, NodeName: h.nodeName, Labels: labels}, nil
}

func describeCommand(verb string, names []string) string {
	return strings.TrimSpace(verb + " " + abridge(names, 5))
}

type requester func(*engine.Session) (engine.Request, error)

func (h *hostRun) plan(ctx context.Context, ask requester, useExitCode bool) error {
	session, err := h.Read(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	request, err := ask(session)
	if err != nil {
		return err
	}
	h.progress.set("planning")
	result := session.Plan(ctx, request)
	session.Close() // A pager on the output must not hold the lock.
	if session.Interrupted != nil {
		h.Warn(interruptedText(session.Interrupted))
	}
	report := newChangeReport(request, result, true)
	h.report(report, report.printPlan)
	if err := result.Err(); err != nil {
		return err
	} else if useExitCode && len(result.Changes) > 0 {
		return exitCode(2)
	}
	return nil
}

func (h *hostRun) apply(ctx context.Context, ask requester, dryRun bool) error {
	if dryRun {
		return h.plan(ctx, ask, false)
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	session, err := h.Write(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	request, err := ask(session)
	if err != nil {
		return err
	}
	h.progress.set("planning")
	result, err := session.Apply(ctx, request)
	if err != nil {
		return err
	}
	session.Close()
	report := newChangeReport(request, result, false)
	report.PendingReboot = session.PendingReboot()
	h.report(report, report.printApplied)
	return nil
}
