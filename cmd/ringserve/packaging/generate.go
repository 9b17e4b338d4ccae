package main

import (
	"bytes"
	"embed"
	"regexp"
	"strings"
	"text/template"
)

//go:embed files debian templates
var sources embed.FS

// functions are available to the templates. Those named for a shell escape text that stands between
// single quotes.
var functions = template.FuncMap{
	"join":  strings.Join,
	"upper": strings.ToUpper,
	"roff":  roff,
	"zsh":   strings.NewReplacer(`'`, `'\''`, `\`, `\\`, `[`, `\[`, `]`, `\]`, `:`, `\:`).Replace,
	"fish":  strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
}

var (
	roffEscapes = strings.NewReplacer(`\`, `\e`, `-`, `\-`, `'`, `\(aq`, `"`, `\(dq`, `~`, `\(ti`)
	roffRequest = regexp.MustCompile(`(?m)^\.`)
)

// roff escapes text for a man page.
func roff(text string) string {
	return roffRequest.ReplaceAllLiteralString(roffEscapes.Replace(text), `\&.`)
}

// render returns a file of sources. One under templates is filled in from the grammar.
func render(source string) ([]byte, error) {
	text, err := sources.ReadFile(source)
	if err != nil || !strings.HasPrefix(source, "templates/") {
		return text, err
	}
	parsed, err := template.New(source).Funcs(functions).Parse(string(text))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, readGrammar())
	return out.Bytes(), err
}
