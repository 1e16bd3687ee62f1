package cli

import (
	"errors"
	"strings"
	"testing"
)

func TestATerminalIsToldOfAnOutageBeforeTheFirstStatus(t *testing.T) {
	var out, errs strings.Builder
	a := &app{out: newPrinter(&out), err: newPrinter(&errs)}
	a.out.terminal = true
	(&statusWatch{fleetRun: &fleetRun{app: a}}).lose(errors.New("no answer"))
	if _, got, _ := strings.Cut(errs.String(), " "); got != "no answer; trying again\n" || out.Len() > 0 {
		t.Errorf("got %q and %q", &out, &errs)
	}
}
