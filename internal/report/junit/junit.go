// Package junit writes results in the XML that CI systems display.
package junit

import (
	"encoding/xml"
	"io"
)

// Suite is a group of cases.
type Suite struct {
	Name  string
	Cases []Case
}

// Case is one check. It passed unless Failure or Skipped is set.
type Case struct {
	Name    string
	Failure string
	Details string
	Skipped bool
}

type counts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type document struct {
	XMLName xml.Name `xml:"testsuites"`
	counts
	Suites []suiteElement `xml:"testsuite"`
}

type suiteElement struct {
	Name string `xml:"name,attr"`
	counts
	Properties []property    `xml:"properties>property"`
	Cases      []caseElement `xml:"testcase"`
}

type property struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type caseElement struct {
	Name    string    `xml:"name,attr"`
	Class   string    `xml:"classname,attr"`
	Failure *failure  `xml:"failure"`
	Skipped *struct{} `xml:"skipped"`
	Output  string    `xml:"system-out,omitempty"`
}

type failure struct {
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

// Write writes the suites, each with the assumptions as its properties.
func Write(w io.Writer, suites []Suite, assumptions []string) error {
	var doc document
	for _, s := range suites {
		suite := suiteElement{Name: s.Name}
		for _, assumption := range assumptions {
			suite.Properties = append(suite.Properties, property{"assumption", assumption})
		}
		for _, c := range s.Cases {
			element := caseElement{Name: c.Name, Class: s.Name}
			switch suite.Tests++; {
			case c.Failure != "":
				element.Failure = &failure{c.Failure, c.Details}
				suite.Failures++
			case c.Skipped:
				element.Skipped = &struct{}{}
				suite.Skipped++
			default:
				element.Output = c.Details
			}
			suite.Cases = append(suite.Cases, element)
		}
		doc.counts = counts{doc.Tests + suite.Tests, doc.Failures + suite.Failures, doc.Skipped + suite.Skipped}
		doc.Suites = append(doc.Suites, suite)
	}
	text, err := xml.MarshalIndent(doc, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}
