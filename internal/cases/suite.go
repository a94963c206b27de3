package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/tailrace-dev/tailrace/internal/clock"
	"github.com/tailrace-dev/tailrace/internal/project"
)

// now is the time in every case. Users' expected files hold it, so it can never change.
var now = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// Suite is the cases that run under one config.
type Suite struct {
	// Config is a file, or "" for every default.
	Config string
	// Caveat, if it is set, says why that may not be the app's config.
	Caveat string
	Cases  []Case
}

// Group sorts cases by their config: a case's own, or else the one given, or else the project's.
func Group(cases []Case, given string) (suites []Suite, err error) {
	for _, c := range cases {
		found := project.Config{File: given}
		if given == "" || exists(c.Dir, project.DefaultConfig) && !exists(c.Dir, "cdk.json") {
			if found, err = configOf(c); err != nil {
				return nil, err
			}
		}
		i := slices.IndexFunc(suites, func(s Suite) bool { return s.Config == found.File })
		if i < 0 {
			i = len(suites)
			suites = append(suites, Suite{Config: found.File, Caveat: found.Caveat()})
		}
		suites[i].Cases = append(suites[i].Cases, c)
	}
	return suites, nil
}

// configOf returns the config nearest above a case, or else the working directory's.
func configOf(c Case) (project.Config, error) {
	if found, err := project.FindConfig(c.Dir); err != nil || found.File != "" {
		return found, err
	}
	return project.FindConfig(".")
}

// Result is the outcome of a case.
type Result struct {
	Case
	// Lines counts what was delivered, and Quarantined what was refused.
	Lines, Quarantined int
	Differences        []Difference
	// Written names the files that an update has made or changed.
	Written []string
	// Unchecked names the files that the config calls for, and that the case lacks.
	Unchecked []string
	// Err says why the case could not be run or compared.
	Err error
}

// Failed reports whether the case's files, as they now are, do not agree.
func (r Result) Failed() bool { return r.Err != nil || r.Differences != nil && r.Written == nil }

// Unmatched is what a config names and its cases do not have.
type Unmatched struct {
	// Paths are those of redaction and parsing.
	Paths []string
	// SQL has a phrase for each entity, column and table from unnest.
	SQL []string
}

// Run reports each case, and returns what in the config matches nothing in any. With update it rewrites the expected
// files that differ. It fixes the process's clock at [now].
func (s Suite) Run(ctx context.Context, update bool, report func(Result)) (unmatched Unmatched, err error) {
	clock.Stop(now)
	p, err := compile(ctx, s.Config)
	if err != nil {
		return unmatched, err
	}
	defer p.close()
	for _, c := range s.Cases {
		result := Result{Case: c}
		result.Err = result.fill(ctx, p, update)
		if ctx.Err() != nil {
			return unmatched, ctx.Err()
		}
		report(result)
	}
	if len(p.chain.NotYetMatched())+len(p.sql.unmatched()) > 0 {
		for _, c := range s.others() {
			_, _ = p.run(ctx, c) // only its matches count here
		}
	}
	for _, path := range p.chain.NotYetMatched() {
		unmatched.Paths = append(unmatched.Paths, string(path))
	}
	unmatched.SQL = p.sql.unmatched()
	return unmatched, nil
}

// others returns the config's cases that were not asked for, so that one case can pass by itself.
func (s Suite) others() []Case {
	all, _ := Find(filepath.Dir(s.Config))
	return slices.DeleteFunc(all, func(c Case) bool {
		found, _ := configOf(c)
		return found.File != s.Config || slices.ContainsFunc(s.Cases, func(ran Case) bool { return ran.Dir == c.Dir })
	})
}

func (r *Result) fill(ctx context.Context, p *pipeline, update bool) error {
	out, err := p.run(ctx, r.Case)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	r.Lines = len(out.lines) - out.quarantined
	r.Quarantined = out.quarantined
	if err := r.compare(ExpectedFile, out.lines, update); err != nil {
		return err
	}
	if err := r.compareIfThere(EventsFile, out.events, p.settings.Archive, update); err != nil || p.sql == nil {
		return err
	}
	return r.compareIfThere(TablesFile, out.tables, true, update)
}

// compareIfThere compares a file that a case need not have. An update writes it if it is wanted.
func (r *Result) compareIfThere(name string, got []line, wanted, update bool) error {
	if exists(r.Dir, name) || wanted && update {
		return r.compare(name, got, update)
	}
	if wanted {
		r.Unchecked = append(r.Unchecked, name)
	}
	return nil
}

func (r *Result) compare(name string, got []line, update bool) error {
	path := filepath.Join(r.Dir, name)
	expected, err := readLines(path)
	switch {
	case err == nil:
		differences := diff(expected, got)
		r.Differences = append(r.Differences, differences...)
		if differences == nil || !update {
			return nil
		}
	case update:
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no %s; write it with tailrace test --update, and read it", name)
	default:
		return err
	}
	r.Written = append(r.Written, name)
	if name == TablesFile {
		got = indented(got)
	}
	return writeLines(path, got)
}
