package report

import (
	"crypto/sha256"
	_ "embed" // the page's parts
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/topicbridge/topicbridge/internal/report/term"
)

var (
	//go:embed assets/page.html
	pageTemplate string
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/diagram.js
	diagramScript string
	//go:embed assets/queues.js
	queuesScript string
	//go:embed assets/page.js
	pageScript string
)

// WriteHTML writes the report as one page that needs no network.
func (r *Report) WriteHTML(w io.Writer) error { return r.WriteHTMLWith(w, nil) }

// WriteHTMLWith gives the page a view of the services, unless they are nil.
func (r *Report) WriteHTMLWith(w io.Writer, services *Services) error {
	page, err := template.New("page").Funcs(template.FuncMap{"clean": term.Clean}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	style, styleHash := inline(pageStyle)
	script, scriptHash := inline(diagramScript + queuesScript + pageScript)
	assessed := r.assess()
	return page.Execute(w, map[string]any{
		"Policy": fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", styleHash, scriptHash),
		"Style":  template.CSS(style), "Script": template.JS(script),
		"Overview": r.overview(assessed), "DecisionsTitle": decisionsTitle, "NoDecisions": noDecisions, "StepsTitle": stepsTitle,
		"FindingCounts": r.findingCounts(), "Frameworks": r.frameworkUses(), "Verdicts": r.Summary.tallies(),
		"AssumptionsLead": assumptionsLead, "Assumptions": r.Assumptions,
		"Data": newPageData(r, assessed, services),
	})
}

// inline returns an asset with the hash that lets it run. Browsers hash it after
// dropping the carriage returns that a checkout on Windows adds.
func inline(asset string) (text, hash string) {
	text = strings.ReplaceAll(asset, "\r", "")
	sum := sha256.Sum256([]byte(text))
	return text, "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
