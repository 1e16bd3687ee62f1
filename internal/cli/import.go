package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"keelson.dev/keelson/internal/config"
	"keelson.dev/keelson/internal/finding"
	"keelson.dev/keelson/internal/importer"
	"keelson.dev/keelson/internal/importer/divingbell"
	"keelson.dev/keelson/internal/importer/sysctl"
)

type importFlags struct {
	files             []string
	name              string
	partial, optional bool
}

func (a *app) importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import FORMAT FILE...",
		Short: "Print the NodeConfigs for another program's settings",
		Long: `Import converts files and prints NodeConfigs. It touches no host. The formats are:

  sysctl      sysctl.d files and sysctl.conf; a folder stands for its .conf files
  divingbell  Divingbell's Helm values, plain or in Armada charts

Whatever is not carried over is named on standard error and makes the exit status 1, unless
--partial is given. The rest is printed either way.`,
		Example: `  keelson import sysctl /etc/sysctl.d > sysctls.yaml
  keelson import divingbell --partial values.yaml | keelson plan -f -`,
		RunE: func(_ *cobra.Command, args []string) error { return a.runImport(args, f) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "a file, a folder, or - for standard input; repeats")
	flags.StringVar(&f.name, "name", "", "the config's name, and the prefix of further ones (default: the file's name, or the format's)")
	flags.BoolVar(&f.partial, "partial", false, "exit 0 although something is not carried over")
	flags.BoolVar(&f.optional, "optional", false, "sysctl only: skip each key where the kernel lacks it, as systemd does")
	return cmd
}

func (a *app) convert(args []string, f importFlags) (*importer.Result, error) {
	formats := []string{"sysctl", "divingbell"}
	if len(args) == 0 {
		return nil, errors.New("no format: give one of " + strings.Join(formats, ", "))
	}
	format, files := args[0], slices.Concat(f.files, args[1:])
	switch {
	case !slices.Contains(formats, format):
		var unknown finding.Finding
		unknown.Suggest(format, formats)
		return nil, fmt.Errorf("unknown format %q: %s", format, unknown.Hint)
	case len(files) == 0:
		return nil, errors.New("no input: give a file, a folder or - after the format")
	case f.name != importer.Name(f.name):
		return nil, fmt.Errorf("--name %q is not a valid name: use at most %d lower-case letters, digits, dashes and dots", f.name, importer.MaxNameLength)
	case format == "sysctl":
		inputs, err := sysctl.Read(files, a.stdin)
		if err != nil {
			return nil, err
		}
		return sysctl.Import(inputs, a.kinds, sysctl.Options{Name: cmp.Or(f.name, sysctl.DefaultName(files)), Optional: f.optional})
	case f.optional:
		return nil, errors.New("--optional is only for the sysctl format")
	}
	inputs, err := config.Read(files, a.stdin, ".yaml", ".yml", ".json")
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		return nil, fmt.Errorf("no input: %s has no .yaml, .yml or .json file", strings.Join(files, ", "))
	}
	return divingbell.Import(inputs, a.kinds, cmp.Or(f.name, format))
}

func (a *app) runImport(args []string, f importFlags) error {
	result, err := a.convert(args, f)
	if err != nil {
		return err
	}
	text, err := result.YAML()
	if err != nil {
		return err
	}
	a.report(result.List(), func(p *printer) {
		_, _ = p.Write(text) // The encoder has escaped what a terminal would obey. Flush reports the error.
	})
	_ = a.out.Flush()
	lost := 0
	for _, found := range result.Findings {
		if found.Severity == finding.Error && f.partial {
			found.Severity = finding.Warning
		} else if found.Severity == finding.Error {
			lost++
		}
	}
	if a.err.findings(result.Findings); lost > 0 {
		return fmt.Errorf("the import is incomplete, with %s not carried over: --partial accepts that", count(lost, "setting"))
	}
	return nil
}
