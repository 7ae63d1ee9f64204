// Package textline tells on which line of a text a fault lies.
package textline

import "bytes"

// At gives the line, counted from 1, of the byte at an offset. Past the end, that is the last line.
func At(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
