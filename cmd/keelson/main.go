// Command keelson manages the Linux layer under Kubernetes pods.
package main

import (
	"os"

	"keelson.dev/keelson/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
