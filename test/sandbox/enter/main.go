//go:build linux

// Command enter runs a command, or a shell, in a throw-away sandbox.
//
//	enter [-copy FROM[:TO]]... [-disk DIR] [COMMAND...]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"keelson.dev/keelson/test/sandbox"
)

func main() {
	sandbox.Init()
	spec := sandbox.Spec{Copy: map[string]string{}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	flag.Func("copy", "copy `FROM[:TO]` into the sandbox, by default into /work; /sandbox/bin is on the PATH", func(value string) error {
		from, to, _ := strings.Cut(value, ":")
		spec.Copy[cmp.Or(to, "/work/"+filepath.Base(from))] = filepath.Clean(from)
		return nil
	})
	flag.StringVar(&spec.Disk, "disk", "", "keep the sandbox's files below `DIR`, and not in memory")
	flag.Parse()
	if spec.Command = flag.Args(); len(spec.Command) == 0 {
		spec.Command = []string{"bash"}
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is for the command.
	status, err := sandbox.Run(context.Background(), spec)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}
