package cases

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/cases/gotransform"
	"github.com/tailrace-dev/tailrace/internal/chain"
	"github.com/tailrace-dev/tailrace/internal/chain/redact"
	"github.com/tailrace-dev/tailrace/internal/chain/steps"
	"github.com/tailrace-dev/tailrace/internal/input"
	"github.com/tailrace-dev/tailrace/internal/project"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/spec"
)

// pipeline is a compiled config. All its cases go through one chain, which notes the paths that match.
type pipeline struct {
	settings spec.Chain
	chain    *chain.Chain
	program  *gotransform.Program
	// sql is nil if the config has no tables.
	sql *sqlContract
}

// compile takes a config file, or "" for every default.
func compile(ctx context.Context, file string) (_ *pipeline, err error) {
	settings := &config.Config{}
	if file != "" {
		if settings, err = config.Load(file); err != nil {
			return nil, err
		}
	}
	p := &pipeline{settings: settings.Chain(), sql: newSQLContract(settings)}
	var transform steps.Transform
	if settings.GoTransform != "" {
		p.program, err = gotransform.Start(ctx, project.Root(filepath.Dir(file)), settings.GoTransform)
		if err != nil {
			return nil, err
		}
		transform = p.program.Transform
	}
	if p.chain, err = chain.New(p.settings, []byte(redact.LocalKey), transform); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pipeline) close() {
	if p.program != nil {
		p.program.Close()
	}
}

// run returns what a case's input gives. Input that is not a record is an error, since no pipeline would get it.
func (p *pipeline) run(ctx context.Context, c Case) (*output, error) {
	if c.inputs == nil {
		return nil, errors.New("there is no input; add a file such as input.json")
	}
	out := &output{hasLake: p.settings.ToLake()}
	reader := input.NewReader(p.settings)
	for _, name := range c.inputs {
		if err := reader.ForTable(p.tableOf(name)); err != nil {
			return nil, err
		}
		out.place = ""
		for item := range reader.Files(filepath.Join(c.Dir, name)) {
			if inCase, err := filepath.Rel(c.Dir, item.File); err == nil {
				item.File = filepath.ToSlash(inCase)
			}
			out.place = item.Place()
			if err := errors.Join(ctx.Err(), item.Err); err != nil {
				return nil, fmt.Errorf("%s: %s", out.place, inCaseTerms.Replace(err.Error()))
			}
			p.chain.Run(item.Record, record.Finished, out)
		}
		if out.place == "" {
			return nil, fmt.Errorf("%s holds no record, so it tests nothing", name)
		}
	}
	if p.sql != nil {
		out.tables = []line{p.sql.add(out.delivered)}
	}
	if p.program != nil {
		return out, p.program.Err()
	}
	return out, nil
}

// inCaseTerms rewords the reader's advice, which is for the commands that take files as arguments.
var inCaseTerms = strings.NewReplacer("with --table", "in the file's name, as in input.TABLE.json")

// tableOf returns the table of a list that a name such as input.orders.json chooses, or "".
func (p *pipeline) tableOf(file string) (table string) {
	if !p.settings.Listed {
		return ""
	}
	for _, t := range p.settings.Tables {
		if name := t.LineName(); strings.HasPrefix(file+".", inputName+"."+name+".") && len(name) > len(table) {
			table = name
		}
	}
	return table
}
