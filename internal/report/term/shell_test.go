package term

import (
	"os/exec"
	"testing"

	"github.com/topicbridge/topicbridge/internal/testkit/need"
)

func TestAShellReadsAWordBackUnchanged(t *testing.T) {
	need.Programs(t, "bash")
	for _, text := range []string{"plain.hcl", "", "a b", "it's", "$HOME `id`", "*", "~", "a;b", `\`, "a\nb", "\x1b[31m\xff"} {
		word := ShellWord(text)
		got, err := exec.CommandContext(t.Context(), "bash", "-c", "printf %s "+word).Output()
		if err != nil || string(got) != text || Clean(word) != word {
			t.Errorf("%q as %s reads as %q (%v)", text, word, got, err)
		}
	}
}
