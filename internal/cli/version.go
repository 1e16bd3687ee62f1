package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker.
var version string

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			info, _ := debug.ReadBuildInfo()
			report := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{cmp.Or(version, info.Main.Version), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			a.report(report, func(p *printer) { p.line(plain, "keelson %s (%s, %s)", report.Version, report.Go, report.Platform) })
		},
	}
}
