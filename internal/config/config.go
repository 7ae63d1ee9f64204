// Package config reads the HCL configuration.
package config

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/topicbridge/topicbridge/amqpside"
)

// Config is a checked configuration. The zero value is an empty one.
type Config struct {
	Source Source
	// Listen is where run serves metrics and health checks, if anywhere.
	Listen string
	// scopes holds the top level and the vhost blocks, weakest first.
	scopes []scope
	// path and masked are the file and its text without secrets, for the problems that show later.
	path   string
	masked []byte
}

// Load reads and checks a file. Its faults come as one error that quotes the
// lines they are on, with secrets masked. findingCodes are those it may waive.
func Load(path string, findingCodes []string) (*Config, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	defer file.Close()
	text, err := amqpside.ReadText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	if !bytes.Contains(text, []byte("\n")) { // to HCL, a file with CR line ends is one line, or one comment
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}

	c := &checker{dir: filepath.Dir(path), findingCodes: findingCodes}
	config := c.parse(path, text)
	if c.problems.HasErrors() {
		return nil, render(path, text, c.problems)
	}
	config.path, config.masked = path, maskSecrets(text)
	return config, nil
}

// checker turns the blocks of a file into a Config and gathers the problems.
type checker struct {
	dir          string
	findingCodes []string
	problems     hcl.Diagnostics
}

func (c *checker) parse(path string, text []byte) *Config {
	file, problems := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	if problems.HasErrors() {
		c.problems = problems[:1] // the rest mostly follow from the first
		return nil
	}
	var top fileBlock
	c.problems = gohcl.DecodeBody(file.Body, c.evalContext(), &top)
	if c.problems.HasErrors() {
		return nil
	}
	if _, port, err := net.SplitHostPort(top.Listen); top.Listen != "" && (err != nil || !validPort(port)) {
		c.reject(top.ListenAt, "Invalid address", `Write it as "host:port", such as "127.0.0.1:9464".`)
	}
	config := &Config{Listen: top.Listen, Source: c.source(top.Source), scopes: c.scopes(top)}
	c.checkTwins(config)
	return config
}

func (c *checker) reject(at hcl.Range, summary, format string, args ...any) {
	c.problems = append(c.problems, &hcl.Diagnostic{
		Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...), Subject: &at,
	})
}

// path resolves a file name against the config's directory.
func (c *checker) path(name string) string {
	if name == "" || name == "-" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.dir, name)
}
