package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tailrace-dev/tailrace/internal/chain/parse"
	"github.com/tailrace-dev/tailrace/internal/chain/steps"
	"github.com/tailrace-dev/tailrace/internal/line"
)

// Parser replaces text with the JSON that it stands for. It runs before redaction, which can then hide its fields.
type Parser struct {
	// Field is the path to the text, written as in redact. Default: each line of a text payload.
	Field Path `yaml:"field" json:"field,omitempty"`
	// Format is one format, or a list of which the first that fits is used.
	Format Formats `yaml:"format" json:"format"`
	// Pattern is for dissect, such as '%{ip} [%{level}]', and for regex, such as '(?<user>\w+) logged in'.
	Pattern string `yaml:"pattern" json:"pattern,omitempty"`
	// Names are the columns in order: for csv, and for a vpcflow or cloudfront log that is not the standard one.
	Names []string `yaml:"names" json:"names,omitempty"`
	// Numbers are the fields that hold a number, where the format does not say. Default: all are text.
	Numbers []string `yaml:"numbers" json:"numbers,omitempty"`
	// Otherwise is what becomes of text that no format fits. Default: quarantine.
	Otherwise Fallback `yaml:"otherwise" json:"otherwise,omitempty"`
}

// Format is a way to read text.
type Format string

// The formats.
const (
	FormatJSON       Format = "json"
	FormatLogfmt     Format = "logfmt"
	FormatCSV        Format = "csv"
	FormatSyslog     Format = "syslog"
	FormatCombined   Format = "combined"
	FormatVPCFlow    Format = "vpcflow"
	FormatALB        Format = "alb"
	FormatCloudFront Format = "cloudfront"
	FormatLambda     Format = "lambda"
	FormatDissect    Format = "dissect"
	FormatRegex      Format = "regex"
)

// Choices lists the values.
func (Format) Choices() []string { return parse.Formats() }

// Formats are tried in order.
type Formats []Format

// UnmarshalYAML takes one format, or a list.
func (f *Formats) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*f = Formats{Format(node.Value)}
		return nil
	}
	return node.Decode((*[]Format)(f))
}

// Fallback is what becomes of text that cannot be parsed.
type Fallback string

// The fallbacks.
const (
	// Quarantine sets that line aside, alone, for a replay.
	Quarantine Fallback = "quarantine"
	// KeepText passes the text on as it is.
	KeepText Fallback = "keep"
)

// Choices lists the values.
func (Fallback) Choices() []string { return []string{"quarantine", "keep"} }

func (c Chain) parseSpecs() (specs []parse.Spec) {
	for i, p := range c.Parse {
		spec := parse.Spec{
			Name: indexed("parse", i), Field: line.Path(p.Field), Pattern: p.Pattern, Names: p.Names, Numbers: p.Numbers,
			Keep: p.Otherwise == KeepText,
		}
		for _, format := range p.Format {
			spec.Formats = append(spec.Formats, string(format))
		}
		specs = append(specs, spec)
	}
	return specs
}

// parsesLines reports whether a text payload is taken a line at a time.
func (c Chain) parsesLines() bool {
	return slices.ContainsFunc(c.Parse, func(p Parser) bool { return p.Field == "" })
}

func (c Chain) parsesField(path Path) bool {
	return slices.ContainsFunc(c.Parse, func(p Parser) bool { return p.Field != "" && p.Field == path })
}

// parsedTimes returns the places in a line where parsing may have put the time of its event. What a later
// rule finds inside an earlier one's text comes first. A change to an item has a time of its own.
func (c Chain) parsedTimes() (times []line.TimeField) {
	if c.Keyed() {
		return nil
	}
	for _, spec := range slices.Backward(c.parseSpecs()) {
		parent := c.shape().Contents()
		if spec.Field != "" {
			parent = append(parent, spec.Field.Names()...)
		}
		for _, field := range spec.Times() {
			field.Path = slices.Concat(parent, field.Path)
			times = append(times, field)
		}
	}
	return times
}

// steppedTimes is parsedTimes for a line after the steps, which may have made the parsed object the whole line.
func (c Chain) steppedTimes() []line.TimeField {
	times := c.parsedTimes()
	all, _ := c.routes()[0].namedSteps(nil)
	if !steps.EffectsOf(all).Reshapes {
		return times
	}
	for _, field := range c.parsedTimes() {
		field.Path = field.Path[len(field.Path)-1:]
		times = append(times, field)
	}
	return times
}

func (r route) checkParse(p *Problems) {
	for i, spec := range r.parseSpecs() {
		at := spec.Name
		checkChoice(p, at+".otherwise", r.Parse[i].Otherwise)
		texts := slices.Concat([]string{spec.Pattern}, spec.Names, spec.Numbers)
		if mistake, found := spec.Check(); p.literal(at, strings.Join(texts, " ")) && found {
			p.Addf(at+"."+mistake.Setting, "%v", mistake)
		}
		switch {
		case r.Payload == Bytes:
			p.Addf(at, "a bytes payload has no text to parse; use payload: text")
		case spec.Field != "":
			r.checkParseField(p, at+".field", Path(spec.Field))
		case r.Payload != Text:
			p.Addf(at, "needs the field that holds the text, such as field: message for CloudWatch Logs; "+
				"or, for lines of plain text, give the source payload: text")
		}
		takesAll := func(earlier Parser) bool { return earlier.Field == "" && earlier.Otherwise != KeepText }
		if j := slices.IndexFunc(r.Parse[:i], takesAll); spec.Field == "" && j >= 0 {
			p.Addf(at, "would never run, because parse[%d] takes or quarantines every line; "+
				"give that one otherwise: keep, or this one a field", j)
		}
	}
}

func (r route) checkParseField(p *Problems, at string, field Path) {
	r.checkRedactPath(p, at, field)
	if r.Payload == Text && field == line.Value {
		p.Addf(at, "a text payload is parsed without a field; leave it out")
	}
	for _, key := range r.Keys {
		if line.Path(field).Overlaps(line.Path(key)) {
			p.Addf(at, "%q is a key attribute, and must stay as it is; take it apart with a set step", key)
		}
	}
}

// checkParsedName refuses a path to a field that the rule for its place never writes, which would hide nothing.
func (r route) checkParsedName(p *Problems, at string, path Path) {
	var fields []string
	var inside line.Path
	for _, spec := range r.parseSpecs() {
		rest, within := line.Path(path), true
		if spec.Field != "" {
			rest, within = cutParent(rest, spec.Field)
		}
		switch {
		case !within:
		case spec.Keep || spec.Fields() == nil: // the text chooses its names, or may hold JSON
			return
		default:
			fields, inside = spec.Fields(), rest
		}
	}
	isNamed := func(field string) bool { return inside.Overlaps(line.Path(field)) }
	if fields != nil && !slices.ContainsFunc(fields, isNamed) {
		p.Addf(at, "%q is not among the parsed fields, which are %s", path, strings.Join(fields, ", "))
	}
}

// cutParent returns the rest of a path that leads into parent.
func cutParent(path, parent line.Path) (rest line.Path, within bool) {
	if len(path.Names()) <= len(parent.Names()) || !path.Overlaps(parent) {
		return "", false
	}
	for range parent.Names() {
		path = path.Inside()
	}
	return path, true
}

// CheckLogEvents is for tailrace's own packages. It returns the rules that every CloudWatch log event would fail.
func (c Chain) CheckLogEvents() (p Problems) {
	if i := slices.IndexFunc(c.Parse, func(p Parser) bool { return p.Field == "" }); i >= 0 && c.Payload == Text {
		p.Addf(indexed("parse", i), "a log group's events have their text in message; "+
			"add field: message, and leave out payload: text")
	}
	return p
}
