package rig

import "regexp"

// progress starts a line that keelson prints only in a long wait, and so more often on a busy machine.
const progress = `^\[[0-9]+s\] `

// Quiet returns a script that prints all that another does, but for the lines of progress.
func Quiet(script string) string { return "{ " + script + "; } 2>&1 | sed -E '/" + progress + "/d'" }

// WithoutProgress takes those lines out of an output.
func WithoutProgress(output string) string {
	return regexp.MustCompile(`(?m)`+progress+`.*\n?`).ReplaceAllString(output, "")
}
