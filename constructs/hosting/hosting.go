// Package hosting holds the settings that every function of a pipeline takes, whatever its job.
package hosting

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsec2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
)

// Props says where functions run, and with what around them.
type Props struct {
	// Vpc is where they run, each with a security group of its own. Its subnets must reach the AWS
	// services, by a NAT gateway or by endpoints. Default: no VPC.
	Vpc awsec2.IVpc
	// Subnets picks those of Vpc. Default: its private subnets, else its isolated ones.
	Subnets *awsec2.SubnetSelection
	// Environment adds up to 3 KB of variables. Lambda's own names and those that start with TAILRACE_
	// are refused. Default: none.
	Environment map[string]string
	// LogRetention is how long their logs are kept, and in a pipeline Firehose's too. Default: one month.
	LogRetention awslogs.RetentionDays
}
