package report

import (
	"encoding/json"
	"errors"
	"flag"
	"html"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func formatsOf(r *Report) map[string]func(io.Writer) error {
	return map[string]func(io.Writer) error{"txt": r.WriteText, "md": r.WriteMarkdown, "tf": r.WriteTerraform, "html": r.WriteHTML}
}

func TestGoldenFiles(t *testing.T) {
	for _, extension := range []string{"txt", "md", "tf"} {
		compareGolden(t, "sample."+extension, render(t, formatsOf(sample())[extension]))
	}
}

func compareGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || got != string(want) {
		t.Errorf("%s differs (%v); -update rewrites it. Got:\n%s", path, err, got)
	}
}

func TestFormatsAreDeterministicAndFreeOfControlCharacters(t *testing.T) {
	for name, write := range formatsOf(named(hostileNames...)) {
		out := render(t, write)
		if out != render(t, write) {
			t.Errorf("%s differs between runs", name)
		}
		if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
			t.Errorf("%s has a control character: %.20q", name, out[i:])
		}
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for name, write := range formatsOf(sample()) {
		if err := write(closed); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s returned %v", name, err)
		}
	}
}

func textOn(t *testing.T, r *Report, screen term.Screen) string {
	t.Helper()
	return render(t, func(w io.Writer) error { return r.writeText(w, screen) })
}

func TestTextWrapsWithinTheScreenAndCutsNothing(t *testing.T) {
	for _, r := range []*Report{sample(), named(hostileNames...), named(strings.Repeat("界Z", 120))} {
		want := strings.Count(textOn(t, r, term.Screen{Width: 80}), "界")
		for _, width := range []int{20, 33, 40, 60, 80, 200} {
			text := textOn(t, r, term.Screen{Width: width, Interactive: true})
			for line := range strings.SplitSeq(text, "\n") {
				isForCopying := strings.HasPrefix(line, "     topicbridge ") || strings.HasPrefix(line, "     waive ")
				if term.Width(line) > width && !isForCopying {
					t.Errorf("wider than %d: %q", width, line)
				}
			}
			if got := strings.Count(text, "界"); got != want {
				t.Errorf("width %d shows %d characters of the name, want %d", width, got, want)
			}
		}
	}
}

func TestColourChangesNoLayout(t *testing.T) {
	plain, coloured := textOn(t, sample(), term.Screen{Width: 80}), textOn(t, sample(), term.Screen{Width: 80, Colour: true})
	if stripped := regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, ""); coloured == plain || stripped != plain {
		t.Errorf("coloured text is not the plain text with colour:\n%s", coloured)
	}
}

func TestTextShowsHostileNames(t *testing.T) {
	text := render(t, named(hostileNames...).WriteText)
	for _, name := range hostileNames {
		if !strings.Contains(text, "  queue  "+term.Clean(name)+"  bridged") {
			t.Errorf("no queue %q", name)
		}
	}
}

func TestMarkdownShowsHostileNamesAsText(t *testing.T) {
	codeSpan, escaped := regexp.MustCompile("`[^`|\n]*`"), regexp.MustCompile(`\\(.)`)
	fenced := regexp.MustCompile("(?m)^ *```sh\n(?: *topicbridge .*\n)+ *```$")
	// skeleton keeps the characters that a renderer would act on.
	skeleton := func(name string) string {
		text := fenced.ReplaceAllString(render(t, named(name).WriteMarkdown), "")
		text = codeSpan.ReplaceAllString(text, "")
		text = strings.NewReplacer("<code>", "", "</code>", "").Replace(escaped.ReplaceAllString(text, ""))
		return strings.Join(regexp.MustCompile("(?m)^#+|[<>|`*_$@[\n]").FindAllString(text, -1), "")
	}
	for _, name := range hostileNames {
		if got, want := skeleton(name), skeleton("plain"); got != want {
			t.Errorf("%q changes the markup to %q, from %q", name, got, want)
		}
		shown := literal(name)
		if inner, ok := strings.CutPrefix(shown, "<code>"); ok {
			shown = html.UnescapeString(escaped.ReplaceAllString(strings.TrimSuffix(inner, "</code>"), "$1"))
		} else {
			shown = strings.Trim(shown, "`")
		}
		if shown != term.Clean(name) {
			t.Errorf("%q reads as %q", name, shown)
		}
	}
}

func TestHTMLCarriesHostileNamesAsData(t *testing.T) {
	page := render(t, named(hostileNames...).WriteHTML)
	if strings.Count(page, "<script") != 2 || strings.Contains(page, "<img") || strings.Contains(page, "<!--") {
		t.Error("a name became markup")
	}
	_, rest, _ := strings.Cut(page, `type="application/json">`)
	text, _, _ := strings.Cut(rest, "</script>")
	var data pageData
	if err := json.Unmarshal([]byte(text), &data); err != nil {
		t.Fatal(err)
	}
	for i, name := range hostileNames {
		if got := data.Queues[i].Name; got != term.Clean(name) {
			t.Errorf("%q reads as %q", name, got)
		}
	}
}
