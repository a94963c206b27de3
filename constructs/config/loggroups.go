package config

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/tailrace-dev/tailrace/constructs/internal/rule"
	"github.com/tailrace-dev/tailrace/internal/line"
)

// ownLogGroup matches the names that CloudFormation gives the log groups of a construct named Pipeline, in
// any stack, and those that Lambda and Firehose would give them. The constructs check any other pipeline's.
var ownLogGroup = regexp.MustCompile(`-Pipeline(Forward|Transform|Backfill|Erase|Guard|Athena|Postgres|Delivery\w*)` +
	`(Logs[0-9A-F]{8}|Function[0-9A-F]*)-\w+$|^/aws/kinesisfirehose/.*-PipelineDelivery\w*-\w+$`)

// checkLogGroups checks those of the source at that place.
func (p *Problems) checkLogGroups(source string, names []string, payload Payload) {
	if len(names) > 0 {
		p.note(source+".payload", rule.LogPayload(string(payload)))
	}
	for i, name := range names {
		at := fmt.Sprintf("%s.logGroups[%d]", source, i)
		switch {
		case slices.Contains(names[:i], name):
			p.Addf(at, "%s is given twice; keep one", name)
		case ownLogGroup.MatchString(name):
			p.Addf(at, "%s %v", name, rule.ErrLoop)
		default:
			p.note(at, rule.LogGroupName(name))
		}
	}
}

func (s Source) hasLogGroups() bool {
	return s.Kinesis != nil && len(s.Kinesis.LogGroups) > 0 || s.Direct != nil && len(s.Direct.LogGroups) > 0
}

// logEventFields are those that an event of a subscribed group has.
var logEventFields = []string{"owner", "logGroup", "logStream", "id", "timestamp", "message"}

// CheckLogEvents is for tailrace's own packages. It returns the rules that no CloudWatch log event could meet.
func (c Chain) CheckLogEvents() (p Problems) {
	if i := slices.IndexFunc(c.Parse, Parser.isForLines); i >= 0 && c.Payload == Text {
		p.Addf(indexed("parse", i), "a log group's events have their text in message; "+
			"add field: message, and leave out payload: text")
		return p
	}
	// Other producers may share the source, but whoever parses the message means its fields.
	if !c.parsesField("message") {
		return p
	}
	check := func(list string, paths []Path) {
		for i, path := range paths {
			first := line.Path(path).Parse()[0]
			inMessageToo := slices.Contains(paths, "message."+path)
			if !first.Literal && !inMessageToo && !isAmong(first, logEventFields) {
				p.Addf(indexed(list, i), `a log event has no %q; write message.%s. `+
					`For a field of another producer's records, write \%[2]s`, first.Text, path)
			}
		}
	}
	check("redact.drop", c.Redact.Drop)
	check("redact.hash", c.Redact.Hash)
	check("redact.keep", c.Redact.Keep)
	return p
}
