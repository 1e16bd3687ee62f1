// Command keelson-controller gives each node of a cluster what its NodeConfigs come to.
package main

import (
	"os"

	"keelson.dev/keelson/internal/controller"
)

func main() { os.Exit(controller.Main(os.Args[1:])) }
