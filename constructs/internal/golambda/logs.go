package golambda

import (
	"cmp"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// ownLogs is the metadata that tells tailrace's log groups from the user's.
const ownLogs = "tailrace:logs"

// NewLogGroup makes a log group that expires, and goes with its stack. Logs hold no record contents.
func NewLogGroup(scope constructs.Construct, retention awslogs.RetentionDays) awslogs.LogGroup {
	group := awslogs.NewLogGroup(scope, jsii.String("Logs"), &awslogs.LogGroupProps{
		Retention: cmp.Or(retention, awslogs.RetentionDays_ONE_MONTH), RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
	})
	group.Node().AddMetadata(jsii.String(ownLogs), true, nil)
	return group
}

// LogGroupsIn returns those that [NewLogGroup] has made at or below a construct.
func LogGroupsIn(scope constructs.IConstruct) (groups []awslogs.LogGroup) {
	isOwn := func(entry *constructs.MetadataEntry) bool { return *entry.Type == ownLogs }
	for _, child := range *scope.Node().FindAll(constructs.ConstructOrder_PREORDER) {
		if group, ok := child.(awslogs.LogGroup); ok && slices.ContainsFunc(*group.Node().Metadata(), isOwn) {
			groups = append(groups, group)
		}
	}
	return groups
}
