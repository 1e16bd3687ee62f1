//go:build linux

package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/kinds/script"
	"keelson.dev/keelson/internal/store"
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
If a change or a health check fails, everything is rolled back. It never reboots, and says when a reboot is due.`,
	}
	options := addApplyFlags(cmd)
	cmd.RunE = a.onHost(func(ctx context.Context, h *hostRun, _ []string) error {
		edit, err := h.edit("apply", files, prune)
		if err != nil {
			return err
		}
		return h.apply(ctx, func(s *engine.Session) (engine.Request, error) { return s.Request(edit) }, options)
	})
	a.addEditFlags(cmd, &files)
	cmd.Flags().BoolVar(&prune, "prune", false, pruneHelp)
	return cmd
}

func (a *app) deleteCommand() *cobra.Command {
	var files []string
	var ignoreMissing bool
	cmd := &cobra.Command{Use: "delete (NAME... | -f FILE)", Short: "Remove configs and restore what they managed"}
	options := addApplyFlags(cmd)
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
		}, options)
	})
	a.addEditFlags(cmd, &files)
	cmd.Flags().BoolVar(&ignoreMissing, "ignore-not-found", false, "take a config that is not applied as deleted")
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	var to int
	cmd := &cobra.Command{
		Use: "rollback", Short: "Go back to the configs that were applied before", Args: cobra.NoArgs,
		Long: "Rollback brings the host to the revision before the present one. Run again, it goes further back.\nWhile a transaction waits for keelson confirm, it undoes that one.",
	}
	options := addApplyFlags(cmd)
	cmd.RunE = a.onHost(func(ctx context.Context, h *hostRun, _ []string) error {
		if to == 0 && !options.dryRun {
			if id, err := h.Decide(ctx, false); err != nil || id != 0 {
				return h.decided(id, false, err)
			}
		}
		return h.apply(ctx, func(s *engine.Session) (engine.Request, error) { return s.Rollback(to) }, options)
	})
	cmd.Flags().IntVar(&to, "to", 0, "the revision to go to, as keelson history numbers it")
	return cmd
}

func (a *app) addEditFlags(cmd *cobra.Command, files *[]string) {
	addFileFlag(cmd, files)
	cmd.Flags().BoolVar(&a.takeOver, "take-over", false, "make the configs that a cluster's agent left this host's own")
}

type applyOptions struct {
	dryRun, skipChecks bool
	confirmWithin      confirmTime
}

func addApplyFlags(cmd *cobra.Command) *applyOptions {
	var o applyOptions
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "show the plan and change nothing")
	cmd.Flags().BoolVar(&o.skipChecks, "skip-checks", false, "commit without the health checks")
	cmd.Flags().Var(&o.confirmWithin, "confirm-within", "undo the change unless keelson confirm is run within this time, such as 60s")
	return &o
}

// edit loads the files of a command, before any lock is taken or any folder made.
func (h *hostRun) edit(verb string, files []string, prune bool) (engine.Edit, error) {
	labels, err := h.givenLabels()
	if err != nil {
		return engine.Edit{}, err
	}
	h.Preload()
	set, findings, err := h.load(files)
	if err != nil {
		return engine.Edit{}, err
	}
	if (prune || verb == "delete") && len(set.Configs) == 0 && findings.Err() == nil {
		findings.Errorf(finding.Position{}, "there is no %s in the input", config.KindNodeConfig)
	}
	if err := findings.Err(); err != nil {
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

// open takes the lock, and makes the request under it. Unless it fails, the caller closes the session.
func open(ctx context.Context, lock func(context.Context) (*engine.Session, error), ask requester) (*engine.Session, engine.Request, error) {
	session, err := lock(ctx)
	if err != nil {
		return nil, engine.Request{}, err
	}
	request, err := ask(session)
	if err != nil {
		session.Close()
	}
	return session, request, err
}

func (h *hostRun) plan(ctx context.Context, ask requester, useExitCode bool) error {
	session, request, err := open(ctx, h.Read, ask)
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

func (h *hostRun) apply(ctx context.Context, ask requester, options *applyOptions) error {
	if options.dryRun {
		return h.plan(ctx, ask, false)
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	session, request, err := open(ctx, h.Write, ask)
	if err != nil {
		return err
	}
	defer session.Close()
	if request.Verify = !options.skipChecks; options.confirmWithin > 0 {
		request.Terms = &store.Terms{Within: time.Duration(options.confirmWithin), Manual: true}
	}
	h.progress.set("planning")
	start := h.Now()
	result, err := session.Apply(ctx, request)
	if err != nil {
		return err
	}
	session.Close()
	report := newChangeReport(request, result, false)
	if report.PendingReboot = session.PendingReboot(); result.Trial != nil {
		report.Trial, report.PendingReboot = newTrialReport(result.Trial), result.RebootFor(report.PendingReboot)
	}
	if result.Trial == nil && len(request.Desired.Items[script.Kind{}.Name()]) > 0 {
		h.progress.set("running the scripts that are due")
		err = script.Folder{StateDir: h.Store.Dir}.RunDue(ctx)
	}
	report.Scripts = slices.DeleteFunc(script.Folder{StateDir: h.Store.Dir}.Statuses(), func(s script.Status) bool { return s.Time.Time.Before(start) })
	if h.report(report, report.printApplied); err == nil && slices.ContainsFunc(report.Scripts, halts) {
		return exitCode(1)
	}
	return err
}
