package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/jq"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// Chain is everything that decides what becomes of a record. Each stage of a pipeline gets the same
// one. The zero value passes a table's changes through unchanged.
type Chain struct {
	// Source defaults to [FromDynamoDB].
	Source SourceKind `json:"source,omitempty"`
	// Payload applies to the other sources. Default: [JSON].
	Payload Payload `json:"payload,omitempty"`
	// Keys names the table's key attributes, where they are known.
	Keys []string `json:"keys,omitempty"`
	// ViewType is the table's stream view, where it is known.
	ViewType ViewType `json:"viewType,omitempty"`

	Redact Redact `json:"redact,omitzero"`
	Steps  []Step `json:"steps,omitempty"`
	// GoTransform is a main package that calls hook.Start.
	GoTransform string `json:"goTransform,omitempty"`
	// RunStepsIn defaults to [InFirehose].
	RunStepsIn Placement `json:"runStepsIn,omitempty"`
	// Splunk, if set, wraps each line in an HTTP Event Collector envelope.
	Splunk *SplunkEvent `json:"splunk,omitempty"`
}

// FromTable reports whether the source is a table's own stream.
func (c Chain) FromTable() bool { return c.Source == "" || c.Source == FromDynamoDB }

// Keyed reports whether the lines are changes to items, by either route.
func (c Chain) Keyed() bool { return c.FromTable() || c.Payload == DynamoDBChanges }

// Check returns every mistake in the chain.
func (c Chain) Check() (p Problems) {
	payloadPath := "source." + string(c.Source) + ".payload"
	checkChoice(&p, payloadPath, c.Payload)
	checkChoice(&p, "runStepsIn", c.RunStepsIn)
	if c.Source == FromProducers && c.Payload == DynamoDBChanges {
		p.Addf(payloadPath, "a table cannot write to Firehose; use json, text or bytes, or a kinesis source")
	}
	if c.Source == FromProducers && c.RunStepsIn == InForwarder {
		p.Addf("runStepsIn", "direct producers have no forwarder; leave it out")
	}
	c.checkRedact(&p)
	for i, step := range c.Steps {
		c.checkStep(&p, fmt.Sprintf("steps[%d]", i), step)
	}
	if c.Splunk != nil {
		c.checkSplunk(&p)
	}
	return p
}

func (c Chain) checkRedact(p *Problems) {
	if (c.Payload == Text || c.Payload == Bytes) && c.Redact.HasPaths() {
		p.Addf("redact", "a %s payload has no paths to redact; use payload: json, or remove redact", c.Payload)
	}
	if c.Redact.HashPartitionKey && (c.Source != FromKinesis || c.Keyed()) {
		p.Addf("redact.hashPartitionKey", "these lines have no Kinesis partition key; to hide a table's key, list it under hash")
	}
	for i, path := range c.Redact.Drop {
		at := fmt.Sprintf("redact.drop[%d]", i)
		p.checkPath(at, path)
		if name := strings.Join(path.Names(), "."); slices.Contains(c.Keys, name) {
			p.Addf(at, "%q is a key attribute, and without it items cannot be told apart; hash it instead", name)
		}
	}
	for i, path := range c.Redact.Hash {
		p.checkPath(fmt.Sprintf("redact.hash[%d]", i), path)
	}
}

// foreignSyntax is jq's or JSONPath's, which here would silently match nothing.
var foreignSyntax = regexp.MustCompile(`\[(\d*|\*|".*")\]|(^|\.)\*|^\$\.|,|^\s|\s$|[\x00-\x1f]`)

func (p *Problems) checkPath(at string, path Path) {
	switch {
	case !p.literal(at, string(path)):
	case slices.Contains(path.Names(), ""):
		p.Addf(at, "%q has an empty name; write names joined by dots, such as card.number", path)
	case foreignSyntax.MatchString(string(path)):
		p.Addf(at, "%q is not a path; write names joined by dots, such as cards.number, with no indexes, wildcards, commas or control characters", path)
	}
}

func (c Chain) checkStep(p *Problems, at string, step Step) {
	kinds := 0
	for _, set := range []bool{step.Where != "", len(step.Add) > 0, len(step.Set) > 0, len(step.Drop) > 0, step.JQ != ""} {
		if set {
			kinds++
		}
	}
	if kinds != 1 {
		p.Addf(at, "a step is exactly one of where, add, set, drop and jq; start each with a dash of its own")
		return
	}
	if step.Where != "" {
		c.checkExpression(p, at+".where", step.Where)
	}
	if step.JQ != "" {
		c.checkExpression(p, at+".jq", step.JQ)
	}
	for _, constant := range step.Add {
		at := at + ".add." + string(constant.Path)
		p.checkPath(at, constant.Path)
		if err := rawjson.Check([]byte(constant.JSON)); p.literal(at, constant.JSON) && err != nil {
			p.Addf(at, "the value is %v", err)
		}
	}
	for _, assignment := range step.Set {
		at := at + ".set." + string(assignment.Path)
		p.checkPath(at, assignment.Path)
		c.checkExpression(p, at, assignment.JQ)
	}
	for i, path := range step.Drop {
		p.checkPath(fmt.Sprintf("%s.drop[%d]", at, i), path)
	}
}

func (c Chain) checkExpression(p *Problems, at, source string) {
	if !p.literal(at, source) {
		return
	}
	expression, err := jq.Compile(source)
	if err != nil {
		p.Addf(at, "%v", err)
		return
	}
	fields, _ := expression.Reads()
	for _, image := range c.missingImages() {
		if slices.Contains(fields, image) {
			p.Addf(at, "reads .%s, which a %s stream does not hold; give the table a NEW_AND_OLD_IMAGES stream", image, c.ViewType)
		}
	}
}

func (c Chain) missingImages() []string {
	return map[ViewType][]string{NewImage: {"old"}, OldImage: {"item"}, KeysOnly: {"item", "old"}}[c.ViewType]
}

// Named yields the envelope's settings under their names in Splunk.
func (e SplunkEvent) Named(yield func(name string, setting Setting) bool) {
	_ = yield("host", e.Host) && yield("source", e.Source) && yield("sourcetype", e.SourceType) && yield("index", e.Index)
}

var looksLikeJQ = regexp.MustCompile(`^\.[A-Za-z_]`)

func (c Chain) checkSplunk(p *Problems) {
	if c.Splunk.Time != "" {
		c.checkExpression(p, "destination.splunk.time", c.Splunk.Time)
	}
	for name, setting := range c.Splunk.Named {
		switch at := "destination.splunk." + name; {
		case setting.JQ != "" && setting.Text != "":
			p.Addf(at, "give a constant or an expression, not both")
		case setting.JQ != "":
			c.checkExpression(p, at, setting.JQ)
		case p.literal(at, setting.Text) && looksLikeJQ.MatchString(setting.Text):
			p.Addf(at, "%q would be sent as it stands; for an expression write {jq: %s}", setting.Text, setting.Text)
		}
	}
}
