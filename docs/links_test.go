// Package docs has no code. Its tests follow the links of the README and the manual.
package docs

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const readme = "README.md"

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`]*`")
	heading   = regexp.MustCompile(`(?m)^#{1,6} +(.*\S)`)
	// linkTarget is what follows the text of an inline link or an image.
	linkTarget = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	// notInAnchor is what GitHub drops from a heading.
	notInAnchor = regexp.MustCompile(`[^\pL\pM\pN_ -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	for _, problem := range linkProblems(t, os.DirFS("..")) {
		t.Error(problem)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	project := fstest.MapFS{
		readme: {Data: []byte("[a](docs/a.md#run---apply-and-b) [web](https://example.com/x) ![gone](docs/gone.png)")},
		"docs/a.md": {Data: []byte("# `run --apply`, and [b](b.md)\n## Twice\n## Twice\n" +
			"```sh\n# Comment\n[code](nowhere.md)\n```\n" +
			"`[code](nowhere.md)` [`up`](../README.md) [second](#twice-1) [third](#twice-2) [no\nheading](a.md#comment)")},
		"docs/b.md": {},
	}
	want := []string{
		"README.md links to docs/gone.png: no such file",
		"docs/a.md links to #twice-2: no such heading",
		"docs/a.md links to a.md#comment: no such heading",
		"README.md does not link to docs/b.md",
	}
	if got := linkProblems(t, project); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// linkProblems lists the relative links that lead nowhere, and the pages that the README leaves out.
func linkProblems(t *testing.T, project fs.FS) []string {
	manual, err := fs.Glob(project, "docs/*.md")
	if err != nil || len(manual) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	var problems []string
	inReadme := map[string]bool{}
	for _, page := range append([]string{readme}, manual...) {
		for _, link := range relativeLinks(t, prose(t, project, page)) {
			target := page
			if link.Path != "" {
				target = path.Join(path.Dir(page), link.Path)
			}
			if page == readme {
				inReadme[target] = true
			}
			if _, err := fs.Stat(project, target); err != nil {
				problems = append(problems, fmt.Sprintf("%s links to %s: no such file", page, link))
			} else if link.Fragment != "" && !anchors(prose(t, project, target))[link.Fragment] {
				problems = append(problems, fmt.Sprintf("%s links to %s: no such heading", page, link))
			}
		}
	}
	for _, page := range manual {
		if !inReadme[page] {
			problems = append(problems, fmt.Sprintf("%s does not link to %s", readme, page))
		}
	}
	return problems
}

// prose returns a page without its code blocks.
func prose(t *testing.T, project fs.FS, page string) string {
	text, err := fs.ReadFile(project, page)
	if err != nil {
		t.Fatal(err)
	}
	return codeBlock.ReplaceAllString(string(text), "")
}

func relativeLinks(t *testing.T, text string) []*url.URL {
	var links []*url.URL
	for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(text, ""), -1) {
		link, err := url.Parse(match[1])
		if err != nil {
			t.Fatal(err)
		}
		if !link.IsAbs() {
			links = append(links, link)
		}
	}
	return links
}

// anchors names a page's headings as GitHub does, which numbers the repeats of a name.
func anchors(text string) map[string]bool {
	taken := map[string]bool{}
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		title := strings.ToLower(linkTarget.ReplaceAllString(match[1], ""))
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
		anchor := name
		for repeat := 1; taken[anchor]; repeat++ {
			anchor = fmt.Sprintf("%s-%d", name, repeat)
		}
		taken[anchor] = true
	}
	return taken
}
