//go:build linux

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/engine"
	"keelson.dev/keelson/internal/store"
)

// transaction is a history entry without its inputs, whose digests could help to guess a secret.
type transaction struct {
	ID       int           `json:"id"`
	Time     time.Time     `json:"time"`
	Command  string        `json:"command"`
	Outcome  store.Outcome `json:"outcome"`
	Error    string        `json:"error,omitempty"`
	Changes  int           `json:"changes"`
	Changed  []string      `json:"changed,omitempty"`
	Revision bool          `json:"revision"`
	Current  bool          `json:"current,omitempty"`
	Replaced []replaced    `json:"replaced,omitempty"`
}

type replaced struct {
	ID     string        `json:"id"`
	Before engine.Fields `json:"before"`
}

func newTransaction(e store.Entry, state *store.State) transaction {
	return transaction{e.ID, e.Time, e.Command, e.Outcome, e.Error, e.Changes, e.Changed, e.Inputs != nil, e.ID == state.Applied.ID, nil}
}

func (a *app) historyCommand() *cobra.Command {
	var copyOf string
	var showSecret bool
	cmd := &cobra.Command{
		Use: "history [NUMBER]", Short: "List past transactions, or show what one replaced", Args: cobra.MaximumNArgs(1),
		Example: "  keelson history\n  keelson history 12\n  keelson history 12 --copy file:/etc/motd > motd.edited",
		RunE: a.onHost(func(ctx context.Context, h *hostRun, args []string) error {
			session, err := h.Read(ctx)
			if err != nil {
				return err
			}
			defer session.Close()
			if len(args) == 0 && copyOf != "" {
				return errors.New("--copy needs the number of a transaction")
			} else if len(args) == 0 {
				return h.listHistory(session)
			}
			id, err := strconv.Atoi(args[0])
			if err != nil {
				return fmt.Errorf("%q is not the number of a transaction", args[0])
			}
			return h.showTransaction(session, id, copyOf, showSecret)
		}),
	}
	cmd.Flags().StringVar(&copyOf, "copy", "", "print the content that the transaction replaced in this file, given by its id")
	cmd.Flags().BoolVar(&showSecret, "show-secret", false, "let --copy print a secret, or what a secret replaced")
	return cmd
}

func (h *hostRun) listHistory(s *engine.Session) error {
	entries, err := h.Store.History()
	if err != nil {
		return err
	}
	s.Close()
	list := []transaction{}
	for _, entry := range entries {
		list = append(list, newTransaction(entry, s.State))
	}
	h.report(struct {
		Transactions []transaction `json:"transactions"`
	}{list}, func(p *printer) {
		if len(list) == 0 {
			p.line(plain, "No transactions yet.")
			return
		}
		p.line(bold, historyRow, "ID", "TIME", "OUTCOME", "REVISION", "CHANGES", "COMMAND")
		for _, t := range list {
			t.print(p)
		}
	})
	return nil
}

const historyRow = "%-5v %-19s  %-18s  %-8s  %-7v  %s"

func (t *transaction) print(p *printer) {
	color, revision, command := plain, "", t.Command
	switch {
	case t.Current:
		color, revision = green, "current"
	case t.Revision:
		revision = "yes"
	case t.Outcome != store.Committed:
		color = red
	default:
		command += ": " + abridge(t.Changed, 2)
	}
	p.line(color, historyRow, t.ID, localTime(t.Time), t.Outcome, revision, t.Changes, strings.TrimSuffix(command, ": "))
}

func (h *hostRun) showTransaction(s *engine.Session, id int, copyOf string, showSecret bool) error {
	entry, err := h.Store.Entry(id)
	if err != nil {
		return err
	}
	steps, err := h.Store.Replaced(id)
	if err != nil {
		return err
	}
	if s.Close(); copyOf != "" {
		return h.printCopy(steps, copyOf, showSecret)
	}
	t := newTransaction(entry, s.State)
	for _, step := range steps {
		t.Replaced = append(t.Replaced, replaced{step.ID, h.Summary(step)})
	}
	h.report(t, func(p *printer) {
		p.line(bold, "Transaction %d, %s: %s, %s", t.ID, localTime(t.Time), t.Command, t.Outcome)
		p.lines(red, t.Error)
		for _, r := range t.Replaced {
			p.line(plain, "  %s was: %s", r.ID, strings.Replace(describeFields(r.Before), "does not exist", "not there", 1))
		}
	})
	return nil
}

func (h *hostRun) printCopy(steps []store.Step, id string, showSecret bool) error {
	// The last copy is what a recovery overwrote, where there was one.
	slices.Reverse(steps)
	i := slices.IndexFunc(steps, func(s store.Step) bool {
		_, kept := s.Before[engine.Content]
		return kept && (s.ID == id || s.ID == "file:"+id)
	})
	switch {
	case i < 0:
		return fmt.Errorf("the transaction replaced no content of %s", id)
	case steps[i].Secret && !showSecret:
		return errors.New("that content is secret: add --show-secret to print it")
	case h.output == "json":
		h.report(map[string][]byte{"contentBase64": []byte(steps[i].Before[engine.Content])}, nil)
		return nil
	case h.out.terminal:
		h.out.lines(plain, cmp.Or(steps[i].Before[engine.Content], "\n"))
		return nil
	}
	_, err := h.out.WriteString(steps[i].Before[engine.Content])
	return err
}
