package sysctl

import "strings"

// Line is a line of a sysctl.d file that is neither blank nor a comment.
type Line struct {
	Number int
	// Key is as it was typed, less a leading dash.
	Key, Value string
	// Dash makes an assignment optional. With no assignment, it keeps the key out of globs.
	Dash    bool
	Assigns bool
}

// ParseConf splits the text of a sysctl.d file.
func ParseConf(text string) []Line {
	var lines []Line
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		key, value, assigns := strings.Cut(line, "=")
		key, dash := strings.CutPrefix(key, "-")
		lines = append(lines, Line{Number: i + 1, Key: strings.TrimSpace(key), Value: strings.TrimSpace(value), Dash: dash, Assigns: assigns})
	}
	return lines
}
