// Command stack is the CDK app: one pipeline, from the file that cdk.json names or cdk -c config=FILE
// chooses, in the stack that the file names.
package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/tailrace-dev/tailrace/constructs/pipeline"
)

func main() {
	pipeline.Main(func(app awscdk.App) error {
		stack, err := pipeline.NewStack(app, pipeline.ProjectConfig, nil)
		if err != nil {
			return err
		}
		props, err := pipeline.LoadProps(stack, pipeline.ProjectConfig)
		if err != nil {
			return err
		}
		pipeline.New(stack, "Pipeline", props)
		return nil
	})
}
