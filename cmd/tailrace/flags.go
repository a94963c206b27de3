package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/input"
	"github.com/tailrace-dev/tailrace/internal/project"
)

type configFlag struct {
	Config string `short:"c" placeholder:"FILE" help:"The pipeline's config. Default: the one that the project's app reads, else ./pipeline.yaml, else every default."`
}

func (f configFlag) load() (*config.Config, error) {
	if file := cmp.Or(f.Config, project.LoneConfig()); file != "" {
		return config.Load(file)
	}
	app, err := project.Here()
	if err != nil || app.Command == "" {
		return &config.Config{}, err
	}
	file, err := project.ConfigFile(app)
	switch {
	case errors.Is(err, project.ErrUnknownConfig):
		return nil, fmt.Errorf("%w; name one with --config", err)
	case err != nil:
		return nil, err
	case file == "":
		notef("No call of LoadProps was found in the app, so this is under every default, " +
			"and not the app's settings. Give --config, or use tailrace run.")
		return &config.Config{}, nil
	}
	return config.Load(file)
}

type tableFlag struct {
	Table string `placeholder:"NAME" help:"The table of input that names none, where the pipeline has several."`
}

// reader returns one for the chain's source, which gives such input that table.
func (f tableFlag) reader(chain config.Chain) (*input.Reader, error) {
	reader := input.NewReader(chain)
	return reader, reader.ForTable(f.Table)
}
