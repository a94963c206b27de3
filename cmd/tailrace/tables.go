package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/copies"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/human"
	"github.com/tailrace-dev/tailrace/internal/local"
	"github.com/tailrace-dev/tailrace/internal/table"
)

// printTables describes the tables in a run's folder, and those in its database.
func printTables(dir string, report local.Tables) {
	for _, t := range report.Tables {
		printTable("Table", t)
		fmt.Printf("  %-9sStaticTable.from_metadata(%q)\n", "Open", filepath.Join(dir, local.TablesFolder, t.Name))
	}
	if len(report.Tables) > 0 {
		fmt.Println("\nThese are Iceberg tables. In Python, after from pyiceberg.table import StaticTable, " +
			"add .scan().to_arrow() to read one.")
	}
	for _, t := range report.Postgres.Typed {
		printTable("PostgreSQL table", t)
	}
	printChanges(report.Changes)
	omissions := deployed.OmissionRows(slices.Concat(report.Omissions, report.Postgres.Omissions))
	if rows := append(deployed.UnreadyTableRows(report.Postgres), omissions...); len(rows) > 0 {
		fmt.Println()
		for _, row := range rows {
			fmt.Println(human.OneLine(row))
		}
	}
}

func printTable(label string, t copies.TableReport) {
	fmt.Printf("\n%s %s: %s", label, t.Name, human.Plural(int(t.Rows), "row", "rows"))
	if t.Misfits > 0 && t.Kind != table.Live {
		fmt.Printf(", %s with a value that does not fit; see %s", human.Number(int(t.Misfits)), table.Misfits)
	}
	fmt.Println()
	if t.Kind != table.History { // whose live table has the same ones
		printList("Columns", columnsOf(t))
	}
}

// columnsOf lists the typed columns with their types, and then the fixed ones.
func columnsOf(t copies.TableReport) []string {
	var typed, fixed []string
	for _, column := range t.Columns {
		if column.Path == nil {
			fixed = append(fixed, column.Name)
		} else {
			typed = append(typed, column.Name+" "+string(column.Type))
		}
	}
	return append(typed, fixed...)
}

func printChanges(changes local.TableChanges) {
	if len(changes.New)+len(changes.Rebuilt)+len(changes.Dropped) > 0 {
		fmt.Println("\nSince the last run in this folder:")
	}
	printList("New", changes.New)
	printList("Rebuilt", changes.Rebuilt)
	printList("Dropped", changes.Dropped)
}

// printList wraps a list beside its label, unless it is empty.
func printList(label string, items []string) {
	const width = 100
	var row []string
	for _, item := range items {
		if len(row) > 0 && len(strings.Join(row, ", "))+len(item) > width {
			fmt.Printf("  %-9s%s,\n", label, strings.Join(row, ", "))
			label = ""
			row = nil
		}
		row = append(row, item)
	}
	if row != nil {
		fmt.Printf("  %-9s%s\n", label, strings.Join(row, ", "))
	}
}
