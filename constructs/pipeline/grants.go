package pipeline

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/tailrace-dev/tailrace/constructs/internal/check"
	"github.com/tailrace-dev/tailrace/constructs/internal/grant"
	"github.com/tailrace-dev/tailrace/constructs/internal/storage"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// GrantPut allows a producer to put records, and nothing else: to the Kinesis stream, or to Firehose
// for a direct source. For a table, use the table's own grants.
func (pl *Pipeline) GrantPut(grantee awsiam.IGrantable) awsiam.Grant {
	return pl.source.grantPut(grantee)
}

// GrantRead allows delivered lines to be listed and read. It reaches neither quarantine nor errors/.
func (pl *Pipeline) GrantRead(grantee awsiam.IGrantable) awsiam.Grant {
	return pl.Lake.GrantRead(grantee)
}

// GrantReplay allows what the tailrace replay command does. The function reads the records; the grantee cannot.
func (pl *Pipeline) GrantReplay(grantee awsiam.IGrantable) awsiam.Grant {
	pl.grantDescribe(grantee)
	storage.QuarantineOf(pl.Quarantine).GrantClear(grantee)
	storage.LakeOf(pl.Lake).Errors.Clear(grantee)
	return grant.Invoke(grantee, pl.entry.Lambda)
}

// GrantRecover allows what the tailrace recover command does. The grantee can add records, but can
// read none, and can delete no failure object.
func (pl *Pipeline) GrantRecover(grantee awsiam.IGrantable) awsiam.Grant {
	if pl.Forward == nil {
		check.Failf(pl, "GrantRecover", "direct producers have no stream to recover from; call GrantPut")
		return awsiam.Grant_Drop(grantee, jsii.String("recover"))
	}
	pl.grantDescribe(grantee)
	storage.QuarantineOf(pl.Quarantine).GrantRecover(grantee)
	return grant.Invoke(grantee, pl.entry.Lambda)
}

// GrantBackfill allows what the tailrace backfill command does, which includes reading the unredacted export.
func (pl *Pipeline) GrantBackfill(grantee awsiam.IGrantable) awsiam.Grant {
	if pl.Guard != nil {
		storage.LakeOf(pl.Lake).Folder(wiring.LakeBackfilled).Put(grantee)
	}
	return pl.grantExport(grantee, "GrantBackfill")
}

// GrantVerify allows what the tailrace verify command does. That is what a backfill needs, less the right to
// record one, because both export the table and compare it with its copies.
func (pl *Pipeline) GrantVerify(grantee awsiam.IGrantable) awsiam.Grant {
	return pl.grantExport(grantee, "GrantVerify")
}

// GrantStatus allows what the tailrace status command does. The grantee can read no record.
func (pl *Pipeline) GrantStatus(grantee awsiam.IGrantable) awsiam.Grant {
	pl.grantDescribe(grantee)
	storage.QuarantineOf(pl.Quarantine).GrantList(grantee)
	storage.LakeOf(pl.Lake).Errors.List(grantee)
	pl.grantInvokeSQL(grantee)
	grant.On(grantee, pl.Monitoring.Dashboard.DashboardArn(), "cloudwatch:GetDashboard")
	grant.On(grantee, pl.Monitoring.Topic.TopicArn(), "sns:ListSubscriptionsByTopic")
	// Metrics have no ARN, and those of sixty tables' alarms would fill a policy.
	return grant.On(grantee, jsii.String("*"), "cloudwatch:DescribeAlarms", "cloudwatch:GetMetricData")
}

// GrantLoad allows what the tailrace load command does.
func (pl *Pipeline) GrantLoad(grantee awsiam.IGrantable) awsiam.Grant {
	if pl.Postgres == nil {
		check.Failf(pl, "GrantLoad", "this pipeline has no Postgres")
		return awsiam.Grant_Drop(grantee, jsii.String("load"))
	}
	pl.grantDescribe(grantee)
	pl.Lake.GrantRead(grantee)
	return grant.Invoke(grantee, pl.Postgres.Function)
}

// GrantErase allows what the tailrace erase command does. The functions read and delete. The grantee can read
// no record, but learns from the counts whether a value is in the pipeline.
func (pl *Pipeline) GrantErase(grantee awsiam.IGrantable) awsiam.Grant {
	pl.grantDescribe(grantee)
	grant.On(grantee, jsii.String("*"), "lambda:GetAccountSettings") // this action takes no resource
	onlyCounts := grant.Conditions{"StringEquals": {"dynamodb:Select": "COUNT"}}
	for _, t := range pl.source.tables {
		grantTable(grantee, t.Table, "dynamodb:DescribeTable")
		grant.When(grantee, t.Table.TableArn(), onlyCounts, "dynamodb:Query")
	}
	pl.grantInvokeSQL(grantee)
	toLake := storage.LakeOf(pl.Lake)
	toLake.Data.List(grantee)
	toLake.Errors.List(grantee)
	toLake.Work.List(grantee)
	storage.QuarantineOf(pl.Quarantine).GrantList(grantee)
	return pl.Erase.GrantInvoke(grantee)
}

// grantExport allows the tables to be exported, and the export to be taken through the chain and compared.
func (pl *Pipeline) grantExport(grantee awsiam.IGrantable, method string) awsiam.Grant {
	if pl.backfiller == nil {
		check.Failf(pl, method, "only a pipeline from a table to the lake has a backfill")
		return awsiam.Grant_Drop(grantee, &method)
	}
	storage.LakeOf(pl.Lake).Data.List(grantee)
	storage.LakeOf(pl.Lake).Work.Clear(grantee)
	grant.On(grantee, pl.Lake.Bucket.BucketArn(), "s3:GetLifecycleConfiguration")
	pl.grantInvokeSQL(grantee)
	pl.grantDescribe(grantee)
	// A statement for each table lets CDK move some to further policies when a role's own is full.
	for _, t := range pl.source.tables {
		grant.On(grantee, jsii.String(*t.Table.TableArn()+"/export/*"), "dynamodb:DescribeExport")
		grantTable(grantee, t.Table, "dynamodb:DescribeTable", "dynamodb:ExportTableToPointInTime")
	}
	storage.QuarantineOf(pl.Quarantine).GrantExport(grantee)
	grant.On(grantee, jsii.String("*"), "lambda:GetAccountSettings") // this action takes no resource
	for _, input := range pl.Forward.Inputs {
		grant.On(grantee, input.Mapping.EventSourceMappingArn(), "lambda:GetEventSourceMapping")
	}
	return grant.Invoke(grantee, pl.backfiller.Lambda)
}

// grantTable allows actions on a source table, and the use of its key.
func grantTable(grantee awsiam.IGrantable, table awsdynamodb.ITable, actions ...string) {
	if key := table.EncryptionKey(); key != nil {
		grant.On(grantee, key.KeyArn(), "kms:Decrypt")
	}
	grant.On(grantee, table.TableArn(), actions...)
}

func (pl *Pipeline) grantInvokeSQL(grantee awsiam.IGrantable) {
	for _, function := range pl.sqlFunctions() {
		grant.Invoke(grantee, function)
	}
}

func (pl *Pipeline) grantDescribe(grantee awsiam.IGrantable) {
	grant.On(grantee, awscdk.Stack_Of(pl).StackId(), "cloudformation:DescribeStacks")
}
