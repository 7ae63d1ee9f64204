// Package shell writes names into commands that users are given to paste.
package shell

import "strings"

// Quote writes text as one word for a POSIX shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
