//go:build linux

// Command bench times keelson beside its peers, whole process, in one sandbox on a real disk.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"keelson.dev/keelson/test/sandbox"
)

func main() {
	sandbox.Init()
	sizes := flag.String("files", "100,1000,10000", "numbers of files")
	runs := flag.Int("runs", 7, "first applies for each tool and size; each is followed by three with no change")
	disk := flag.String("disk", "/var/tmp", "a folder on the disk to measure")
	flag.Parse()
	ctx := context.Background()
	var status int
	var err error
	if sandbox.Inside() {
		err = measure(ctx, strings.Split(*sizes, ","), *runs)
	} else {
		status, err = sandbox.Run(ctx, sandbox.Spec{
			Copy: map[string]string{"/sandbox/bin/keelson": "bin/keelson"}, Disk: *disk, Stdout: os.Stdout, Stderr: os.Stderr,
		})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		status = 1
	}
	os.Exit(status)
}

type samples []time.Duration

func (s samples) median() float64 {
	slices.Sort(s)
	return float64(s[len(s)/2]) / float64(time.Millisecond)
}

type timings struct {
	first, again samples
	peakKiB      int64
}

func measure(ctx context.Context, sizes []string, runs int) error {
	h, err := newHost()
	if err != nil {
		return err
	}
	tools := []tool{{"Keelson", keelson}, {"CFEngine", cfengine}, {"systemd", systemd}}
	fmt.Println("Median milliseconds, and in brackets how many times as fast Keelson is.")
	fmt.Printf("%6s  %-8s  %16s  %16s  %8s\n", "Files", "Tool", "First apply", "No change", "Peak MiB")
	files := 0
	for _, size := range sizes {
		if files, err = strconv.Atoi(size); err != nil {
			return err
		}
		results := make([]timings, len(tools))
		for range runs { // The tools take turns, so that a busy moment hits them all.
			for i, t := range tools {
				if err := results[i].add(ctx, h, t, files); err != nil {
					return fmt.Errorf("%s: %w", t.name, err)
				}
			}
		}
		for i, r := range results {
			fmt.Printf("%6d  %-8s  %8.1f (%5.1f)  %8.1f (%5.1f)  %8d\n", files, tools[i].name,
				r.first.median(), r.first.median()/results[0].first.median(),
				r.again.median(), r.again.median()/results[0].again.median(), r.peakKiB>>10)
		}
	}
	return measureWatch(ctx, h, files)
}

func (r *timings) add(ctx context.Context, h *host, t tool, files int) error {
	w, err := h.fresh(files)
	if err != nil {
		return err
	}
	commands, err := t.prepare(w)
	for run := 0; run < 4 && err == nil; run++ {
		var took time.Duration
		if err = settle(); err == nil {
			took, err = r.time(ctx, commands)
		}
		if run == 0 {
			r.first = append(r.first, took)
		} else {
			r.again = append(r.again, took)
		}
		if err == nil {
			err = w.check()
		}
	}
	return err
}

// settle writes out what earlier runs left in memory, so that no tool pays for another's writes.
func settle() error {
	root, err := os.Open("/")
	if err != nil {
		return err
	}
	defer root.Close()
	return unix.Syncfs(int(root.Fd()))
}

func (r *timings) time(ctx context.Context, commands [][]string) (time.Duration, error) {
	start := time.Now()
	for _, command := range commands {
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		if cmd.Stdout, cmd.Stderr = &output, &output; cmd.Run() != nil {
			return 0, fmt.Errorf("%s failed: %.2000s", cmd, &output)
		}
		r.peakKiB = max(r.peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	return time.Since(start), nil
}
