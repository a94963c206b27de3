package main

import (
	"bufio"
	"io"
	"os"

	"github.com/tidwall/pretty"

	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/human"
	"github.com/tailrace-dev/tailrace/internal/input"
)

// flushBeforeRead keeps the output of a slow pipe, such as tail -f, from waiting in the buffer.
type flushBeforeRead struct {
	io.Reader
	out *bufio.Writer
}

func (f flushBeforeRead) Read(p []byte) (int, error) {
	_ = f.out.Flush() // the last flush reports it
	return f.Reader.Read(p)
}

// printer is a chain.Output. Its write errors stay in the buffer until the last flush.
type printer struct {
	*bufio.Writer
	chain    *chain.Chain
	terminal bool
	// events says which destination's output to print.
	events                  bool
	item                    *input.Item
	records, lines, refused int
	// reasons, if set, counts each, so that one wrong setting does not fill a terminal.
	reasons map[string]int
	unshown int
	stages  human.Stages
}

func (p *printer) count(records int) {
	before := p.records
	p.records += records
	if p.records/human.CountEvery > before/human.CountEvery {
		p.stages.Count("Records")(p.records, 0)
	}
}

func (p *printer) Line(line []byte) {
	if !p.events {
		p.print(line)
	}
}

func (p *printer) Event(envelope []byte) {
	if p.events {
		p.print(envelope)
	}
}

func (p *printer) print(line []byte) {
	p.lines++
	if !p.terminal {
		_, _ = p.Write(line)
		_ = p.WriteByte('\n')
		return
	}
	line = pretty.Pretty(line)
	if os.Getenv("NO_COLOR") == "" {
		line = pretty.Color(line, nil)
	}
	_, _ = p.Write(line)
}

func (p *printer) Refuse(refusal chain.Refusal) {
	p.refuse(p.item.PlaceOf(p.chain.Part()), refusal.Reason())
}

func (p *printer) refuse(place, reason string) {
	const mostRepeats, mostReasons = 5, 1000
	p.refused++
	if p.reasons[reason] == mostRepeats {
		p.unshown++
		return
	}
	if p.reasons != nil && len(p.reasons) < mostReasons {
		p.reasons[reason]++
	}
	_ = p.Flush()
	p.stages.End()
	notef("%s: %s", place, human.OneLine(reason))
}
