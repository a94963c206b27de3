package config

import (
	"encoding/json"
	"strings"
)

// Step is one operation on a line. Exactly one field is set; [Where], [Add], [Set], [Drop] and [JQ]
// make each kind.
type Step struct {
	// Where keeps the lines for which this jq expression is true.
	Where string `yaml:"where" json:"where,omitempty"`
	// Add sets fields to constants.
	Add Constants `yaml:"add" json:"add,omitempty"`
	// Set sets fields to the results of jq expressions, one after another.
	Set Assignments `yaml:"set" json:"set,omitempty"`
	// Drop removes fields, through lists too.
	Drop []Path `yaml:"drop" json:"drop,omitempty"`
	// JQ replaces the line with each result of this expression. Null gives no line, and any other
	// result that is not an object becomes {"value":..}.
	JQ string `yaml:"jq" json:"jq,omitempty"`
}

// Constants is an ordered mapping of paths to JSON values.
type Constants []Constant

// Constant is a field and its value.
type Constant struct {
	Path Path `json:"path"`
	// JSON is the value's text, so that a number keeps its digits.
	JSON string `json:"json"`
}

// Assignments is an ordered mapping of paths to jq expressions.
type Assignments []Assignment

// Assignment is a field and the expression that gives its value.
type Assignment struct {
	Path Path   `json:"path"`
	JQ   string `json:"jq"`
}

// Where keeps the lines for which a jq expression is true.
func Where(expression string) Step { return Step{Where: expression} }

// Add sets a field to a constant, as encoding/json writes it. Use [json.Number] for a long number.
func Add[T any](path Path, value T) Step {
	text, _ := json.Marshal(value) // validation refuses the empty text of a value that has no JSON
	return Step{Add: Constants{{path, string(text)}}}
}

// Set sets a field to the result of a jq expression.
func Set(path Path, expression string) Step { return Step{Set: Assignments{{path, expression}}} }

// Drop removes fields.
func Drop(paths ...Path) Step { return Step{Drop: paths} }

// JQ replaces the line with each result of a jq expression.
func JQ(expression string) Step { return Step{JQ: expression} }

// Setting is a constant, or in YAML's {jq: ..} form an expression.
type Setting struct {
	Text string `yaml:"-" json:"text,omitempty"`
	// JQ is a jq expression that gives the text, or null for none.
	JQ string `yaml:"jq" json:"jq,omitempty"`
}

// Path is names joined by dots, such as item.name. A dot inside a name is written \.
type Path string

// Names splits the path. A leading dot, as jq would have, is ignored.
func (p Path) Names() []string {
	const placeholder = "\x00"
	names := strings.Split(strings.ReplaceAll(strings.TrimPrefix(string(p), "."), `\.`, placeholder), ".")
	for i, name := range names {
		names[i] = strings.ReplaceAll(name, placeholder, ".")
	}
	return names
}

// Split returns the names of each path.
func Split(paths []Path) [][]string {
	split := make([][]string, len(paths))
	for i, path := range paths {
		split[i] = path.Names()
	}
	return split
}
