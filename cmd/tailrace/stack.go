package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tailrace-dev/tailrace/constructs/config"
	"github.com/tailrace-dev/tailrace/internal/ops/deployed"
	"github.com/tailrace-dev/tailrace/internal/project"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

type stackFlags struct {
	Stack    string `placeholder:"NAME" help:"The deployed stack, in the account and Region of your AWS settings. Default: the config's, else Tailrace."`
	Pipeline string `placeholder:"ID" help:"The pipeline, where there are several."`
}

// stackFor returns the stack to use with a config. One that names none goes with any.
func (f stackFlags) stackFor(settings *config.Config) (string, error) {
	if f.Stack != "" && settings.Stack != "" && f.Stack != settings.Stack {
		return "", fmt.Errorf("the config is for the stack %s, not %s; give that stack's own with --config",
			settings.Stack, f.Stack)
	}
	return cmp.Or(f.Stack, settings.StackName()), nil
}

func (f stackFlags) findFor(ctx context.Context, settings *config.Config) (*deployed.Pipeline, error) {
	stack, err := f.stackFor(settings)
	if err != nil {
		return nil, err
	}
	account, err := awsSettings(ctx)
	if err != nil {
		return nil, err
	}
	return deployed.Find(ctx, account, stack, f.Pipeline)
}

// deployedFlags are those of the commands that read a config only to find its stack.
type deployedFlags struct {
	Config     string `short:"c" placeholder:"FILE" help:"The config that names the stack. Default: the one that the project's app reads."`
	stackFlags `embed:""`
}

func (f deployedFlags) find(ctx context.Context) (*deployed.Pipeline, error) {
	settings, err := f.settings()
	if err != nil {
		return nil, err
	}
	p, err := f.findFor(ctx, settings)
	if err != nil {
		return nil, err
	}
	// A file that lacks the key stack leads to the default stack, which may be another environment's.
	if f.Config != "" && p.ConfigFile != "" && p.ConfigFile != wiring.ConfigName(f.Config) {
		return nil, fmt.Errorf("the stack %s is deployed from %s, not %s; give that file, or --stack alone",
			cmp.Or(f.Stack, settings.StackName()), p.ConfigFile, f.Config)
	}
	return p, nil
}

// settings reads the app's config only if no flag says which stack is meant.
func (f deployedFlags) settings() (*config.Config, error) {
	if f.Config != "" {
		return config.Load(f.Config)
	}
	if f.Stack != "" {
		return &config.Config{}, nil
	}
	app, err := project.Here()
	if err != nil || app.Command == "" {
		return &config.Config{}, err
	}
	settings, err := appConfig(app)
	if err != nil {
		return nil, fmt.Errorf("%w\nThe config is read only for its stack; --stack names that instead", err)
	}
	return cmp.Or(settings, &config.Config{}), nil
}
