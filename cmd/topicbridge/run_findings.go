package main

import (
	"log/slog"

	"github.com/topicbridge/topicbridge/internal/analysis/findings"
	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/internal/report"
	"github.com/topicbridge/topicbridge/internal/retry"
)

// findingWarnings logs a running bridge's error findings, each once for as long as it stands.
type findingWarnings struct {
	log  *slog.Logger
	told retry.Told[loggedFinding]
}

type loggedFinding struct{ message, vhost, code, consequence string }

func (w *findingWarnings) update(e *estate.Estate) {
	var standing []loggedFinding
	for _, f := range append(report.New(e, nil).OpenFindings(findings.Error), openDoubts(e)...) {
		standing = append(standing, loggedFinding{f.Message, f.Vhost, f.Code, f.Consequence})
	}
	for _, f := range w.told.News(standing) {
		w.log.Warn(f.message, "vhost", f.vhost, "finding", f.code, "consequence", f.consequence)
	}
}
