package record

import (
	"bytes"
	"net/url"
)

// labelMark begins the first line of each Firehose record that forward makes for transform. No JSON does.
const labelMark = "\xfftailrace redacted "

// Label returns that line. It says what the lines after it cannot: what was hashed in them, and
// whether their table is one of a list. The function that finishes them may have another config.
func Label(hashed *Hashing, listed bool) []byte {
	values := url.Values{"hash": hashed.Paths, "parsed": hashed.Parsed}
	for name, set := range map[string]bool{"patterns": hashed.Patterns, "key": hashed.PartitionKey, "listed": listed} {
		if set {
			values.Set(name, "1")
		}
	}
	return []byte(labelMark + values.Encode() + "\n")
}

// FromForward returns the lines of such a Firehose record, which may be compressed. The first release wrote no label,
// so without one it is not known what was hashed.
func FromForward(data []byte, origin Origin) Record {
	r := Record{State: Redacted, Origin: origin, Data: data}
	labelled, found := bytes.CutPrefix(data, []byte(labelMark))
	if !found {
		return r
	}
	label, lines, _ := bytes.Cut(labelled, []byte("\n"))
	values, err := url.ParseQuery(string(label))
	if err != nil {
		return r
	}
	r.Data = lines
	r.Hashed = &Hashing{
		Paths: values["hash"], Patterns: values.Has("patterns"), PartitionKey: values.Has("key"),
		Parsed: values["parsed"],
	}
	r.Origin.Listed = values.Has("listed")
	return r
}

// finishedMark began each record that the first release replayed to Splunk. Some may still be stored under errors/.
const finishedMark = "\xfftailrace finished\n"

// FromFirehose returns a Firehose record with its state. That follows from who may put to the stream, producers or
// forward, so nothing that a producer writes can change it.
func FromFirehose(data []byte, origin Origin, fromProducers bool) Record {
	if fromProducers {
		// What forward left in the stream before a change of source is expanded, and is then as raw as the rest.
		if bytes.HasPrefix(data, []byte(labelMark)) && FromForward(data, origin).IsCompressed() {
			data = LinesOf(data)
		}
		return Record{State: Raw, Format: Payload, Origin: origin, Data: data}
	}
	if envelopes, marked := bytes.CutPrefix(data, []byte(finishedMark)); marked {
		return Record{State: Finished, Destination: Splunk, Data: envelopes}
	}
	return FromForward(data, origin)
}

// LinesOf returns the lines of a Firehose record from forward, or what follows its label if that cannot be expanded.
func LinesOf(data []byte) []byte {
	r := FromForward(data, Origin{})
	if !r.IsCompressed() {
		return r.Data
	}
	lines, err := new(Codec).AppendExpanded(nil, r)
	if err != nil {
		return r.Data
	}
	return lines
}
