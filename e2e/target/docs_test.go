package target

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func TestPageListsTheSuite(t *testing.T) {
	find := func(pattern string, files ...string) (names []string) {
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
				names = append(names, string(match[1]))
			}
		}
		slices.Sort(names)
		return names
	}
	files, err := filepath.Glob("*_test.go")
	if err != nil {
		t.Fatal(err)
	}
	suite := slices.DeleteFunc(find(`(?m)^func (Test\w+)\(`, files...), func(name string) bool { return name == t.Name() })
	if page := find("`(Test\\w+)`", "../../docs/solace-assumptions.md"); len(suite) == 0 || !slices.Equal(page, suite) {
		t.Errorf("the page lists %v\nthe suite has %v", page, suite)
	}
}
