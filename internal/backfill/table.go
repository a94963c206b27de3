package backfill

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/lambda"

	"github.com/tailrace-dev/tailrace/internal/arns"
	"github.com/tailrace-dev/tailrace/internal/backfill/export"
	"github.com/tailrace-dev/tailrace/internal/deployed"
	"github.com/tailrace-dev/tailrace/internal/record"
	"github.com/tailrace-dev/tailrace/internal/verify"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// state is kept beside the exports, so that any machine can resume.
type state struct {
	// Stream is the one that was being read when the export began. Under any other, changes since
	// the export may have been missed.
	Stream    string                   `json:"stream"`
	ExportARN string                   `json:"exportArn"`
	Done      map[string]record.Counts `json:"done"`
	Revision
}

// table is the backfill of one table.
type table struct {
	pipeline *deployed.Pipeline
	client   *dynamodb.Client
	input    wiring.Input
	arn      string
	keys     []string
	// config is the digest of the deployed config.
	config string

	state       state
	stateObject deployed.Object
}

func newTable(p *deployed.Pipeline, input wiring.Input, config string) *table {
	t := &table{pipeline: p, client: dynamodb.NewFromConfig(p.AWS), input: input, config: config}
	t.arn = arns.TableARN(input.Source)
	name := strings.TrimSuffix("backfill-"+input.Table, "-") + ".json"
	t.stateObject = deployed.Object{Bucket: p.Quarantine, Key: wiring.QuarantineExports + name}
	return t
}

// start begins an export, unless there is one to resume.
func (t *table) start(ctx context.Context, fresh bool) (err error) {
	if t.keys, err = t.checkLive(ctx); err != nil {
		return err
	}
	if t.state, err = readState(ctx, t.pipeline, t.stateObject); err != nil {
		return err
	}
	switch {
	case fresh || t.state.Stream != t.input.Source:
		if err := t.export(ctx); err != nil {
			return err
		}
	case t.state.Config != t.config: // what is done was done under another config
		t.state.Revision = t.state.Under(t.config)
		t.state.Done = map[string]record.Counts{}
	default:
		return nil
	}
	return t.save(ctx)
}

func (t *table) export(ctx context.Context) (err error) {
	t.state = state{Stream: t.input.Source, Done: map[string]record.Counts{}, Revision: Revision{Config: t.config}}
	t.state.ExportARN, err = startExport(ctx, t.pipeline, t.client, t.arn)
	return err
}

// named adds the table's name to an error, where there are several.
func (t *table) named(err error) error {
	if err != nil && t.input.Table != "" {
		return fmt.Errorf("%s: %w", t.input.Table, err)
	}
	return err
}

func (t *table) save(ctx context.Context) error {
	text, _ := json.Marshal(t.state)
	return t.pipeline.Write(ctx, t.stateObject, text)
}

// await returns the export once DynamoDB has made it.
func (t *table) await(ctx context.Context, waiting func()) (e verify.Export, err error) {
	p := t.pipeline
	if e.Folder, err = awaitExport(ctx, t.client, t.state.ExportARN, waiting); err != nil {
		return e, err
	}
	e.Export, err = export.Read(func(name string) ([]byte, error) {
		return p.Read(ctx, deployed.Object{Bucket: p.Quarantine, Key: path.Join(e.Folder, name)})
	})
	if err != nil {
		return e, fmt.Errorf("%w; if the export has expired, make a new one with --fresh", err)
	}
	e.Origin.Name = t.input.Table
	e.Origin.Keys = t.keys
	e.Origin.Revision = t.state.Number
	return e, nil
}

func (t *table) job(ctx context.Context, waiting func()) (*Job, error) {
	exported, err := t.await(ctx, waiting)
	save := func() error { return t.save(ctx) }
	return &Job{Result: Result{Input: t.input, Export: exported}, Done: t.state.Done, Finished: save}, err
}

// checkLive makes sure that every change after the export will be read, and returns the key's names.
func (t *table) checkLive(ctx context.Context) ([]string, error) {
	mapping, err := t.pipeline.Lambda.GetEventSourceMapping(ctx,
		&lambda.GetEventSourceMappingInput{UUID: &t.input.Mapping})
	if err != nil {
		return nil, err
	}
	state, last := aws.ToString(mapping.State), aws.ToString(mapping.LastProcessingResult)
	if state != "Enabled" || strings.HasPrefix(last, "PROBLEM") {
		return nil, fmt.Errorf("the stream is not being read (%s, %s), so changes after the export could be missed",
			state, cmp.Or(last, "no result yet"))
	}
	described, err := t.client.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &t.arn})
	if err != nil {
		return nil, err
	}
	live := described.Table
	enabled := live.StreamSpecification != nil && aws.ToBool(live.StreamSpecification.StreamEnabled)
	if !enabled || aws.ToString(live.LatestStreamArn) != t.input.Source {
		return nil, fmt.Errorf("the pipeline reads %s, which is no longer the table's stream; "+
			"deploy with the new one first", t.input.Source)
	}
	var keys []string
	for _, key := range live.KeySchema {
		keys = append(keys, *key.AttributeName)
	}
	return keys, nil
}

func readState(ctx context.Context, p *deployed.Pipeline, object deployed.Object) (s state, err error) {
	if found, err := p.List(ctx, object.Bucket, object.Key); err != nil || len(found) == 0 {
		return s, err
	}
	text, err := p.Read(ctx, object)
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}
