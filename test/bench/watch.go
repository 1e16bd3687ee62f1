//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/jsimonetti/rtnetlink/v2"
	"github.com/moby/sys/mountinfo"
	"github.com/safchain/ethtool"
	"golang.org/x/sys/unix"
)

// probe is one kind of drift. Each turn takes another resource, so that none counts as contested.
type probe struct {
	name  string
	turns int
	// spread is that of the pause before a turn. For what is polled, any other than the poll's would lock the two in step.
	spread   time.Duration
	disturb  func(turn int) error
	repaired func(turn int) bool
}

const mounts = 9

func mountPoint(i int) string { return fmt.Sprint("/mnt/scratch", i) }

// measureWatch times repairs, from the end of the disturbance until the host is right again.
func measureWatch(ctx context.Context, h *host, files int) error {
	w, err := h.fresh(files)
	if err != nil {
		return err
	}
	stop, err := startWatch(ctx, w)
	if err != nil {
		return err
	}
	defer stop()
	probes, err := newProbes(w)
	fmt.Printf("\nkeelson watch, with %d files managed. Milliseconds to repair.\n%-8s  %8s  %8s  %5s\n", files, "Drift", "Median", "Slowest", "Turns")
	for _, p := range probes {
		var took samples
		for turn := 0; turn < p.turns && err == nil; turn++ {
			time.Sleep(30*time.Millisecond + rand.N(p.spread))
			err = p.disturb(turn)
			start := time.Now()
			for ; err == nil && !p.repaired(turn); _ = unix.Nanosleep(&unix.Timespec{Nsec: 50_000}, nil) {
				if time.Since(start) > 10*time.Second {
					err = fmt.Errorf("a %s was not repaired", p.name)
				}
			}
			took = append(took, time.Since(start))
		}
		if err != nil {
			return err
		}
		fmt.Printf("%-8s  %8.2f  %8.2f  %5d\n", p.name, took.median(), samples{slices.Max(took)}.median(), p.turns)
	}
	return err
}

func startWatch(ctx context.Context, w workload) (stop func(), err error) {
	var more strings.Builder
	more.WriteString("apiVersion: keelson.dev/v1\nkind: NodeConfig\nmetadata: {name: more}\nspec:\n" +
		"  nics: [{name: \"card*\", features: {tso: off}}]\n  mounts:\n")
	for i := range mounts {
		fmt.Fprintf(&more, "  - {path: %s, source: tmpfs, type: tmpfs}\n", mountPoint(i))
	}
	commands, err := keelson(w)
	if err = errors.Join(err, os.WriteFile("more.yaml", []byte(more.String()), 0o644)); err == nil {
		_, err = new(timings).time(ctx, [][]string{append(commands[0], "-f", "more.yaml")})
	}
	cmd := exec.CommandContext(ctx, "keelson", "watch", "--state-dir", w.dir+"/state")
	log, pipeErr := cmd.StdoutPipe()
	if err = errors.Join(err, pipeErr, settle()); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(log)
	lines.Scan() // It says that it is watching.
	go func() {
		for lines.Scan() {
			if !strings.Contains(lines.Text(), " repaired ") {
				fmt.Fprintln(os.Stderr, lines.Text())
			}
		}
	}()
	return func() { _, _ = cmd.Process.Signal(os.Interrupt), cmd.Wait() }, nil
}

func newProbes(w workload) ([]probe, error) {
	const spread = 200 * time.Millisecond
	tool, err := ethtool.NewEthtool()
	links, dialErr := rtnetlink.Dial(nil)
	order, settings := rand.Perm(w.files), strings.Fields(sysctls)[29:]
	holds := func(name, want string) bool {
		have, _ := os.ReadFile(name)
		return string(have) == want+"\n"
	}
	return []probe{
		{
			"file", min(101, w.files), spread,
			func(turn int) error { return os.WriteFile(w.file(order[turn]), []byte("edited\n"), 0) },
			func(turn int) bool { return holds(w.file(order[turn]), line(order[turn])) },
		}, {
			"mount", mounts, spread,
			func(turn int) error { return unix.Unmount(mountPoint(turn), 0) },
			func(turn int) bool { mounted, _ := mountinfo.Mounted(mountPoint(turn)); return mounted },
		}, {
			"new card", 9, spread,
			func(turn int) error {
				return links.Link.New(&rtnetlink.LinkMessage{
					Attributes: &rtnetlink.LinkAttributes{Name: fmt.Sprint("card", turn), Info: &rtnetlink.LinkInfo{Kind: "veth"}},
				})
			},
			func(turn int) bool {
				features, err := tool.Features(fmt.Sprint("card", turn))
				return err == nil && !features["tx-tcp-segmentation"]
			},
		}, {
			"sysctl", 19, time.Second,
			func(turn int) error {
				key, _, _ := strings.Cut(settings[turn], "=")
				return os.WriteFile(sysctlDir+key, []byte("9"), 0)
			},
			func(turn int) bool {
				key, value, _ := strings.Cut(settings[turn], "=")
				return holds(sysctlDir+key, value)
			},
		},
	}, errors.Join(err, dialErr)
}
