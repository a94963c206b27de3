package main

import (
	"fmt"

	"github.com/alecthomas/kong"
)

// cdkCommand answers the CDK's commands, for which the parser would suggest the nearest of ours.
type cdkCommand struct {
	Arguments []string `arg:"" optional:""`
}

func (*cdkCommand) Run(parsed *kong.Context) error {
	return fmt.Errorf("the CDK does that; in your project, run npx aws-cdk %s", parsed.Args[0])
}
