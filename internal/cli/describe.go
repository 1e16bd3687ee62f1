package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	v1 "keelson.dev/keelson/api/v1"
	"keelson.dev/keelson/internal/config"
)

func describeActions(actions v1.OnChange) string {
	var parts []string
	if len(actions.Stop) > 0 {
		parts = append(parts, "stop "+strings.Join(actions.Stop, ", "))
	}
	if len(actions.Restart) > 0 {
		parts = append(parts, "restart "+strings.Join(actions.Restart, ", "))
	}
	if len(actions.Reload) > 0 {
		parts = append(parts, "reload "+strings.Join(actions.Reload, ", "))
	}
	if actions.Drain {
		parts = append(parts, "drain")
	}
	if actions.Reboot {
		parts = append(parts, "reboot")
	}
	return cmp.Or(strings.Join(parts, "; "), string(v1.DisruptionNone))
}

func printDisruption(p *printer, actions v1.OnChange) {
	if actions.Disruption() != v1.DisruptionNone {
		p.line(yellow, "    ! disruption: %s", describeActions(actions))
	}
}

func printDiff(p *printer, diff string) {
	for line := range strings.Lines(diff) {
		color := map[byte]style{'+': green, '-': red, '@': faint, '\\': faint}[line[0]]
		p.line(color, "    %s", strings.TrimSuffix(line, "\n"))
	}
}

func printScript(p *printer, s v1.ScriptResult, more string) {
	if when := localTime(s.Time.Time); s.Error != "" {
		p.line(yellow, "script:%s ran at %s, and %s%s", s.Name, when, s.Error, more)
	} else {
		p.line(plain, "script:%s ran at %s, with exit status 0", s.Name, when)
	}
	for line := range strings.Lines(s.Output) {
		p.line(faint, "    %s", strings.TrimRight(line, "\r\n"))
	}
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

// abridge lists the first few names.
func abridge(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

func printDeclarations(p *printer, id string, declarations []config.Declaration) {
	for _, d := range declarations {
		verb, color, what := "beats ", faint, d.Part
		if d.Wins {
			verb, color = "set by", green
		}
		if d.Item != id {
			what = strings.TrimSpace(d.Item + " " + what)
		}
		if what != "" {
			what += " = "
		}
		p.line(color, "  %s %s (%s, priority %d): %s%s", verb, d.Config, d.Scope, d.Priority, what, d.Value)
	}
}
