package stack

import (
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskinesis"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/jsii-runtime-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tailrace-dev/tailrace/constructs/pipeline"
	"github.com/tailrace-dev/tailrace/constructs/source"
	"github.com/tailrace-dev/tailrace/internal/local/iam"
)

func TestAStreamOfAnotherAppCanBeRehearsed(t *testing.T) {
	stack := newStack(t)
	arn := awsssm.StringParameter_ValueForStringParameter(stack, jsii.String("/shop/orders/stream"), nil)
	name := awscdk.Fn_Select(jsii.Number(1), awscdk.Fn_Split(jsii.String("/"), arn, nil))
	table := awsdynamodb.Table_FromTableAttributes(stack, jsii.String("Orders"),
		&awsdynamodb.TableAttributes{TableName: name, TableStreamArn: arn})
	pipeline.New(stack, "A", &pipeline.Props{Table: &source.TableProps{Table: table}})
	exported := awscdk.Fn_ImportValue(jsii.String("Clicks"))
	stream := awskinesis.Stream_FromStreamArn(stack, jsii.String("Clicks"), exported)
	pipeline.New(stack, "B", &pipeline.Props{Kinesis: &source.KinesisProps{Stream: stream}})

	a := accessIn(t, stack)
	manifests, err := a.Manifests()
	require.NoError(t, err)
	fromTable, fromKinesis := manifests[0], manifests[1]
	assert.Regexp(t, `^arn:aws:dynamodb:.*/stream/`, fromTable.Source)
	assert.True(t, a.may("AForward", "dynamodb:GetRecords", fromTable.Source, nil))
	key := iam.Use{Key: iam.UnknownKey, Via: "dynamodb", Context: "aws:dynamodb:tableName", Value: fromTable.OwnName()}
	assert.True(t, a.mayUse("AForward", key, "kms:Decrypt"))
	assert.Regexp(t, `^arn:aws:kinesis:`, fromKinesis.Source)
	assert.True(t, a.may("BForward", "kinesis:GetRecords", fromKinesis.Source, nil))
}
