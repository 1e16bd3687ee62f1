//go:build linux

package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// NodeUnits start pods, so what pods need comes before them at boot.
const NodeUnits = "containerd.service crio.service docker.service k3s-agent.service k3s.service kubelet.service rke2-agent.service rke2-server.service"

// SystemdRunning reports whether systemd is the running init, by the test of sd_booted(3).
func SystemdRunning() bool { return Exists("/run/systemd/system") }

// InvocationLink returns the link that systemd keeps for as long as a unit runs. It leads to no file.
func InvocationLink(unit string) string { return "/run/systemd/units/invocation:" + unit }

// Invoked returns those of the units that have that link. It starts no process.
func Invoked(units ...string) []string {
	return slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
		_, err := os.Lstat(InvocationLink(unit))
		return err != nil
	})
}

// Unit is a unit's state, by systemd's names for its properties.
type Unit = map[string]string

// ShowUnit returns a unit's state.
func ShowUnit(ctx context.Context, name string) (Unit, error) {
	units, err := show(ctx, name)
	return append(units, Unit{})[0], err
}

// ShowUnits returns the unit for each name, and the loaded ones that match each glob.
func ShowUnits(ctx context.Context, patterns ...string) (map[string][]Unit, error) {
	units, err := show(ctx, patterns...)
	byName, found := map[string]Unit{}, map[string][]Unit{}
	for _, unit := range units {
		// A name with a backslash is listed in quotes, so the id is added too.
		for _, name := range append(strings.Fields(unit["Names"]), unit["Id"]) {
			byName[name] = unit
		}
	}
	for _, pattern := range patterns {
		if unit := byName[pattern]; unit != nil {
			found[pattern] = []Unit{unit}
		} else if start, end, isGlob := strings.Cut(pattern, "*"); isGlob {
			for _, name := range slices.Sorted(maps.Keys(byName)) {
				if name == byName[name]["Id"] && strings.HasPrefix(name, start) && strings.HasSuffix(name, end) {
					found[pattern] = append(found[pattern], byName[name])
				}
			}
		}
	}
	return found, err
}

func show(ctx context.Context, patterns ...string) (units []Unit, err error) {
	const properties = "Id,Names,LoadState,ActiveState,SubState,InvocationID,Job,ActiveEnterTimestampMonotonic," +
		"InactiveExitTimestampMonotonic,Type,RemainAfterExit,Result,ConditionResult,ConditionTimestampMonotonic,MainPID,Triggers"
	text, err := Run(ctx, "systemctl", append([]string{"show", "--all", "--property=" + properties, "--"}, patterns...)...)
	for block := range strings.SplitSeq(text, "\n\n") {
		unit := Unit{}
		for line := range strings.Lines(block) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			unit[name] = value
		}
		if unit["Id"] != "" {
			units = append(units, unit)
		}
	}
	return units, err
}

func isSocket(name string) bool { return strings.HasSuffix(name, ".socket") }

// SocketsFirst orders units for one job each. systemd refuses to start a socket whose service is running, and one that
// listens would start a stopped service again.
func SocketsFirst(names []string) []string {
	return append(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isSocket(name) }), slices.DeleteFunc(slices.Clone(names), isSocket)...)
}

// Restarts returns the commands that restart units. A socket's service, if it is running, goes down and comes back with it.
func Restarts(ctx context.Context, names []string) (commands [][]string) {
	others := slices.DeleteFunc(slices.Clone(names), isSocket)
	if sockets := SocketsFirst(names)[:len(names)-len(others)]; len(sockets) > 0 {
		stop := append([]string{"systemctl", "stop", "--"}, sockets...)
		units, _ := show(ctx, sockets...) // The commands meet the same error.
		for _, unit := range units {
			for name := range strings.FieldsSeq(unit["Triggers"]) {
				if service, _ := ShowUnit(ctx, name); WhyIdle(service) == "" {
					stop, others = append(stop, name), append(others, name)
				}
			}
		}
		commands = append(commands, stop, append([]string{"systemctl", "start", "--"}, sockets...))
	}
	if len(others) > 0 {
		commands = append(commands, append([]string{"systemctl", "restart", "--"}, slices.Compact(slices.Sorted(slices.Values(others)))...))
	}
	return commands
}

// ResetFailed lets units start again that have failed too often.
func ResetFailed(ctx context.Context, names ...string) {
	_, _ = Run(ctx, "systemctl", append([]string{"reset-failed", "--"}, names...)...) // It fails for a unit that is not loaded.
}

// UnitLog returns the last lines that a unit has logged in this boot, each indented on a line of its own.
func UnitLog(ctx context.Context, name string) string {
	const lines, width = "10", 200
	_, _ = Run(ctx, "journalctl", "--sync") // The journal may not have read the last words yet.
	text, _ := Run(ctx, "journalctl", "--boot", "--quiet", "--output=cat", "--lines="+lines, "--unit="+name)
	var log strings.Builder
	for line := range strings.Lines(text) {
		fmt.Fprintf(&log, "\n  %.*s", width, strings.TrimSpace(line))
	}
	return log.String()
}

// WithLogs turns the error of a job for some units into one that names those which are down, with their last log lines.
func WithLogs(ctx context.Context, err error, names ...string) error {
	if err == nil {
		return nil
	}
	var errs []error
	units, _ := show(ctx, names...)
	for _, unit := range units {
		if result := unit["Result"]; unit["ActiveState"] != "active" && result != "" && result != "success" {
			errs = append(errs, fmt.Errorf("%s failed to start (%s); its log ends:%s", unit["Id"], result, UnitLog(ctx, unit["Id"])))
		}
	}
	return cmp.Or(errors.Join(errs...), err)
}

// WhyIdle says why a unit that ShowUnit described is not running, and is empty if it is.
func WhyIdle(unit Unit) string {
	switch {
	case slices.Contains([]string{"active", "activating", "reloading", "refreshing"}, unit["ActiveState"]):
		return ""
	case unit["LoadState"] == "not-found":
		return "there is no such unit"
	}
	return "it is not running"
}

// Stopping reports whether the host is shutting down. At the end of that, systemd no longer answers.
func Stopping(ctx context.Context) bool {
	state, err := Run(ctx, "systemctl", "show", "--property=SystemState", "--value")
	return err != nil || strings.TrimSpace(state) == "stopping"
}

// SystemState returns systemd's word for the whole host, such as starting, running or stopping, or "".
func SystemState(ctx context.Context) string {
	if !SystemdRunning() {
		return ""
	}
	state, _ := Run(ctx, "systemctl", "show", "--property=SystemState", "--value")
	return strings.TrimSpace(state)
}
