package pipeline

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssecretsmanager"
	"github.com/aws/jsii-runtime-go"

	"github.com/tailrace-dev/tailrace/constructs/athena"
	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/constructs/internal/check"
	"github.com/tailrace-dev/tailrace/constructs/internal/golambda"
	"github.com/tailrace-dev/tailrace/constructs/lake"
	"github.com/tailrace-dev/tailrace/constructs/postgres"
	"github.com/tailrace-dev/tailrace/constructs/quicksight"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// addReaders makes all that reads the lake, with its outputs, and returns the readers to watch.
func (pl *Pipeline) addReaders(p Props, chain config.Chain) (readers []lake.Reader) {
	if p.Postgres == nil && golambda.Flag(pl, wiring.ContextPostgres) {
		// tailrace run --postgres supplies the secret's value.
		p.Postgres = &postgres.Database{Secret: awssecretsmanager.NewSecret(pl, jsii.String("LocalDatabase"), nil)}
	}
	view := lake.View{Lake: pl.Lake, Chain: chain, Columns: chain.AllColumns(p.Columns), Entities: p.Entities}
	if p.Athena != nil || p.Postgres != nil {
		check.Report(pl, view.Problems())
	}
	if p.Athena != nil {
		pl.addAthena(p, view)
		readers = append(readers, pl.Athena)
	}
	if p.Postgres != nil {
		pl.Postgres = postgres.New(pl, "Postgres", &postgres.Props{
			View: view, Database: *p.Postgres, Architecture: p.Architecture, Hosting: p.Hosting,
		})
		readers = append(readers, pl.Postgres)
	}
	if p.QuickSight != nil {
		pl.addQuickSight(*p.QuickSight)
	}
	return readers
}

func (pl *Pipeline) addAthena(p Props, view lake.View) {
	props := *p.Athena
	if props.Lake != nil {
		check.Failf(pl, "Athena.Lake", "a pipeline's Athena reads its own lake; leave it out, or call athena.New")
	}
	if !reflect.ValueOf(props.Chain).IsZero() {
		check.Failf(pl, "Athena.Chain", "follows from the pipeline's source, Redact and Steps; leave it out")
	}
	if !reflect.ValueOf(props.Hosting).IsZero() {
		check.Failf(pl, "Athena.Hosting", "is the pipeline's; set Hosting there")
	}
	own := slices.DeleteFunc(slices.Clone(props.Columns), func(c config.Column) bool {
		return slices.Contains(view.Columns, c)
	})
	view.Entities = slices.Concat(view.Entities, props.Entities)
	props.View = view
	props.Hosting = p.Hosting
	props.Columns = slices.Concat(view.Columns, own)
	props.Architecture = cmp.Or(props.Architecture, p.Architecture)
	pl.Athena = athena.New(pl, "Athena", &props)
	pl.output("AthenaDatabase", &pl.Athena.DatabaseName, "Holds the tables and the views")
	pl.output("AthenaWorkGroup", pl.Athena.WorkGroup.Ref(), "Query them in this workgroup")
}

func (pl *Pipeline) addQuickSight(props quicksight.Props) {
	props.Athena = cmp.Or(props.Athena, pl.Athena)
	props.Postgres = cmp.Or(props.Postgres, pl.Postgres)
	pl.QuickSight = quicksight.New(pl, "QuickSight", &props)
}

// describeReaders tells the command of the readers that it can call.
func (pl *Pipeline) describeReaders(m *wiring.Manifest) {
	if pl.Athena != nil {
		m.TableWriter = *pl.Athena.Function.FunctionName()
	}
	if pl.Postgres != nil {
		m.Load = *pl.Postgres.Function.FunctionName()
		m.LoadQueue = *pl.Postgres.Queue.QueueName()
	}
}

// GrantLoad allows what the tailrace load command does.
func (pl *Pipeline) GrantLoad(grantee awsiam.IGrantable) awsiam.Grant {
	if pl.Postgres == nil {
		check.Failf(pl, "GrantLoad", "this pipeline has no Postgres")
		return awsiam.Grant_Drop(grantee, jsii.String("load"))
	}
	pl.grantDescribe(grantee)
	pl.Lake.GrantRead(grantee)
	return pl.Postgres.GrantInvoke(grantee)
}
