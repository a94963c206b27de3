package main

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/human"
	"github.com/tailrace-dev/tailrace/internal/local"
	"github.com/tailrace-dev/tailrace/internal/local/faults"
	"github.com/tailrace-dev/tailrace/internal/local/firehose"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

func (c *runCommand) print(rehearsal *local.Rehearsal, s local.Summary, injector *faults.Injector) {
	row := func(label, format string, args ...any) {
		fmt.Printf("%-17s"+format+"\n", append([]any{label}, args...)...)
	}
	row("Records in", "%s", human.Number(s.Records))
	row("Lines delivered", "%s", human.Number(s.Lines))
	row("Quarantined", "%s", human.Number(s.Quarantined))
	if injector != nil && s.Filtered > 0 {
		row("Filtered", "%s, counting those of calls that were retried", human.Number(s.Filtered))
	} else {
		row("Filtered", "%s", human.Number(s.Filtered))
	}
	for _, result := range rehearsal.Backfilled {
		row("Export", "%s: %s %s", result.Export.Origin.Table, result.Omitted(), result.Deletions())
	}
	if s.Waiting > 0 {
		row("Set aside", "%s by Lambda and Firehose", human.Plural(s.Waiting, "object", "objects"))
	}
	if rehearsal.Chain.Splunk != nil {
		row("Sent to Splunk", "%s in %s",
			human.Plural(s.Events, "event", "events"), filepath.Join(c.Out, local.SplunkFile))
	}
	if rehearsal.Chain.ToLake() {
		row("Files written", "%s in %s", human.Number(s.Files),
			filepath.Join(c.Out, local.LakeFolder, rehearsal.Pipeline.Prefix, wiring.LakeData))
	}
	if c.Postgres != "" {
		row("PostgreSQL", "loaded; select from the tables below, or from the view current")
	}
	if counts := injector.Counts(); injector != nil {
		var struck []string
		for _, fault := range slices.Sorted(maps.Keys(counts)) {
			struck = append(struck, fmt.Sprintf("%s %s", fault, human.Number(counts[fault])))
		}
		row("Faults", "%s", cmp.Or(strings.Join(struck, ", "), "none struck"))
	}
	perMillion := func(billed, records int) float64 { return firehose.Dollars(billed) / float64(records) * 1e6 }
	switch bill := s.Bill; {
	case bill.Billed == 0:
	case rehearsal.Chain.Source == config.FromProducers:
		row("Firehose cost", "$%.4f per million records as put; $%.4f if the producers packed them",
			perMillion(bill.Billed, bill.Records), perMillion(bill.Bytes, bill.Records))
	default:
		row("Firehose cost", "$%.4f per million records packed, against $%.4f at one per record",
			perMillion(bill.Billed, bill.Lines), perMillion(bill.Unpacked, bill.Lines))
	}

	if len(s.Sample) > 0 {
		fmt.Println()
	}
	for _, line := range s.Sample {
		if runes := []rune(line); len(runes) > 400 {
			line = string(runes[:400]) + "..."
		}
		fmt.Println(line)
	}
	if rehearsal.Chain.Hashes() {
		fmt.Println("\n" + localKeyNote)
	}
	if s.Quarantined+s.Waiting > 0 {
		fmt.Printf("\nTo see what was set aside and why: tailrace replay --local %s --dry-run\n", c.Out)
	}
}
