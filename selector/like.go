package selector

// The wildcards among a pattern's steps. Any other step is a character.
const (
	anyOne  rune = -1 // _
	anyMany rune = -2 // %
)

// steps reads the pattern, and reports whether its last escape is complete.
func (e Like) steps() (steps []rune, complete bool) {
	escaped := false
	for _, r := range e.Pattern {
		switch {
		case escaped:
			escaped = false
		case string(r) == e.Escape:
			escaped = true
			continue
		case r == '_':
			r = anyOne
		case r == '%':
			r = anyMany
		}
		steps = append(steps, r)
	}
	return steps, !escaped
}

// Example returns the text that the pattern matches when each % stands for
// filler and each _ for its first character. If the pattern has no wildcard, it
// matches that text only.
func (e Like) Example(filler string) (text string, only bool) {
	steps, _ := e.steps()
	only = true
	for _, step := range steps {
		only = only && step >= 0
		switch step {
		case anyMany:
			text += filler
		case anyOne:
			text += string([]rune(filler + "x")[0])
		default:
			text += string(step)
		}
	}
	return text, only
}

// matches goes back only to the latest %, so it takes no exponential time.
func (e Like) matches(text string) bool {
	steps, _ := e.steps()
	runes := []rune(text)
	step, resumeStep, resumeAt := 0, -1, 0
	for at := 0; at < len(runes); {
		switch {
		case step < len(steps) && steps[step] == anyMany:
			step++
			resumeStep, resumeAt = step, at
		case step < len(steps) && (steps[step] == anyOne || steps[step] == runes[at]):
			step, at = step+1, at+1
		case resumeStep >= 0:
			resumeAt++
			step, at = resumeStep, resumeAt
		default:
			return false
		}
	}
	for step < len(steps) && steps[step] == anyMany {
		step++
	}
	return step == len(steps)
}
