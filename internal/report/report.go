// Package report presents a plan to people and to programs.
package report

import (
	"encoding/json"
	"io"

	"github.com/topicbridge/topicbridge/internal/estate"
	"github.com/topicbridge/topicbridge/mapper"
)

// formatVersion changes only when a field of the JSON changes its meaning.
const formatVersion = 1

// Report is a plan as its JSON has it.
type Report struct {
	FormatVersion int     `json:"format_version"`
	Vhosts        []Vhost `json:"vhosts"`
}

// Vhost is the part of a Report about one vhost.
type Vhost struct {
	Name   string  `json:"name"`
	VPN    string  `json:"vpn"`
	Queues []Queue `json:"queues"`
}

// Queue is a queue and its twin.
type Queue struct {
	Name          string      `json:"name"`
	Endpoint      string      `json:"endpoint"`
	Mode          mapper.Mode `json:"mode"`
	Subscriptions []string    `json:"subscriptions"`
}

// New reports on an estate.
func New(e *estate.Estate) *Report {
	r := &Report{FormatVersion: formatVersion}
	for _, p := range e.Plan.Vhosts {
		v := Vhost{Name: p.Name, VPN: p.VPN, Queues: []Queue{}}
		for _, q := range p.Queues {
			v.Queues = append(v.Queues, Queue{q.Name, q.Endpoint, q.Mode, append([]string{}, q.Subscriptions...)})
		}
		r.Vhosts = append(r.Vhosts, v)
	}
	return r
}

// WriteJSON writes the report for programs.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
