// Package bucket makes the buckets that hold data, and grants on their folders.
package bucket

import (
	"cmp"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awskms"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/tailrace-dev/tailrace/constructs/internal/grant"
)

// New makes a bucket that is encrypted, private, TLS-only and retained.
func New(scope constructs.Construct, id string, key awskms.IKey, rules ...*awss3.LifecycleRule) awss3.Bucket {
	rules = append(rules, &awss3.LifecycleRule{AbortIncompleteMultipartUploadAfter: awscdk.Duration_Days(jsii.Number(7))})
	props := &awss3.BucketProps{
		Encryption:        awss3.BucketEncryption_S3_MANAGED,
		BlockPublicAccess: awss3.BlockPublicAccess_BLOCK_ALL(),
		EnforceSSL:        jsii.Bool(true),
		RemovalPolicy:     awscdk.RemovalPolicy_RETAIN,
		LifecycleRules:    &rules,
	}
	if key != nil {
		props.Encryption, props.EncryptionKey, props.BucketKeyEnabled = awss3.BucketEncryption_KMS, key, jsii.Bool(true)
	}
	return awss3.NewBucket(scope, &id, props)
}

// Folder is the objects under one prefix.
type Folder struct {
	scope  constructs.Construct
	bucket awss3.IBucket
	key    awskms.IKey
	prefix string
}

// At returns a folder. The key stands in for that of a bucket which names none.
func At(scope constructs.Construct, bucket awss3.IBucket, key awskms.IKey, prefix string) Folder {
	return Folder{scope, bucket, cmp.Or(bucket.EncryptionKey(), key), prefix}
}

// ARN covers the folder's objects.
func (f Folder) ARN() *string { return f.bucket.ArnForObjects(jsii.String(f.prefix + "*")) }

// Get allows objects to be read.
func (f Folder) Get(grantee awsiam.IGrantable) awsiam.Grant {
	grant.KeyVia(f.scope, grantee, f.key, "s3", "kms:Decrypt")
	return grant.On(grantee, f.ARN(), "s3:GetObject")
}

// Put allows objects to be written.
func (f Folder) Put(grantee awsiam.IGrantable) awsiam.Grant {
	// S3 decrypts during some writes, such as those in parts. Without GetObject that reads nothing.
	grant.KeyVia(f.scope, grantee, f.key, "s3", "kms:GenerateDataKey", "kms:Decrypt")
	return grant.On(grantee, f.ARN(), "s3:PutObject")
}

// List allows the folder, and no other, to be listed.
func (f Folder) List(grantee awsiam.IGrantable) awsiam.Grant {
	return grant.When(grantee, f.bucket.BucketArn(), grant.Conditions{"StringLike": {"s3:prefix": f.prefix + "*"}}, "s3:ListBucket")
}

// Clear allows objects to be listed and deleted, but not read.
func (f Folder) Clear(grantee awsiam.IGrantable) awsiam.Grant {
	return f.List(grantee).Combine(grant.On(grantee, f.ARN(), "s3:DeleteObject"))
}

// Upload allows what a service that writes in parts needs.
func (f Folder) Upload(grantee awsiam.IGrantable) awsiam.Grant {
	return f.Put(grantee).Combine(f.Get(grantee)).Combine(grant.On(grantee, f.ARN(), "s3:AbortMultipartUpload"))
}
