package main

import (
	"cmp"
	"fmt"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/table/sql"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

type sqlCommand struct {
	configFlag `embed:""`
	Engine     string `arg:"" optional:"" enum:"athena,postgres," default:"" help:"athena or postgres. Default: those in the config, else both."`
}

func (c *sqlCommand) Run() error {
	settings, err := c.load()
	if err != nil {
		return err
	}
	if problems := settings.Chain().CheckSQL(); problems != nil {
		return problems
	}
	wanted := func(engine config.Engine, configured bool) bool {
		return c.Engine == string(engine) ||
			c.Engine == "" && (configured || settings.Athena == nil && settings.Postgres == nil)
	}
	view := settings.View()
	if wanted(config.OnAthena, settings.Athena != nil) {
		lake := cmp.Or(settings.Destination.S3, &config.S3{})
		location := "s3://" + cmp.Or(lake.Bucket, "LAKE-BUCKET") + "/" + lake.Prefix + wiring.LakeData
		partitionBy := cmp.Or(settings.Athena, &config.Athena{}).PartitionBy
		layout := settings.Chain().Layout(view, partitionBy)
		fmt.Printf("-- Athena\n\n%s\n", sql.AthenaScript(location, layout, sql.AthenaViews(layout, view.Columns)))
	}
	if wanted(config.OnPostgres, settings.Postgres != nil) {
		schema := settings.PostgresSchema()
		fmt.Printf("-- PostgreSQL\n\n%s", sql.NewPostgres(schema, settings.Chain(), view).Script())
	}
	return nil
}
