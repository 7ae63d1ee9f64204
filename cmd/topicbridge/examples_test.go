package main

import (
	"path/filepath"
	"testing"

	"github.com/topicbridge/topicbridge/internal/estate"
)

func TestEveryExampleConfigPlans(t *testing.T) {
	paths, _ := filepath.Glob("../../configs/*.hcl")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		c, err := estate.LoadConfig(path)
		if err != nil {
			t.Fatal(err)
		}
		e, err := estate.Load(t.Context(), c, nil)
		if err != nil || len(e.UnusedBlocks) > 0 || len(e.Plan.Vhosts[0].Tap) == 0 {
			t.Errorf("%s: %+v, %v", path, e, err)
		}
	}
}
