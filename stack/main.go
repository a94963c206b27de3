// Command stack is the CDK app: one pipeline, from pipeline.yaml or the file that cdk -c config=FILE chooses,
// in the stack that the file names.
package main

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/tailrace-dev/tailrace/constructs/pipeline"
)

func main() {
	pipeline.Main(func(app awscdk.App) error {
		stack, err := pipeline.NewStack(app, "stack/pipeline.yaml", nil)
		if err != nil {
			return err
		}
		props, err := pipeline.LoadProps(stack, "stack/pipeline.yaml")
		if err == nil {
			pipeline.New(stack, "Pipeline", props)
		}
		return err
	})
}
