//go:build !linux

package cli

import "github.com/spf13/cobra"

// hostCommands is empty, because only a Linux host can be managed.
func (a *app) hostCommands() []*cobra.Command { return nil }
