package s3store

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Expiry is a lifecycle rule that deletes or archives the objects under a prefix.
type Expiry struct{ ID, Prefix string }

// Reaches reports whether the rule applies to any object in a folder.
func (e Expiry) Reaches(folder string) bool {
	return strings.HasPrefix(folder, e.Prefix) || strings.HasPrefix(e.Prefix, folder)
}

// Expiries returns a bucket's, or [fs.ErrPermission]. It leaves out the rules that go by tags, because the
// pipeline's objects have none.
func (c *Client) Expiries(ctx context.Context, bucket string) (expiries []Expiry, _ error) {
	lifecycle, err := c.s3().GetBucketLifecycleConfiguration(ctx,
		&s3.GetBucketLifecycleConfigurationInput{Bucket: &bucket})
	if hasCode(err, "NoSuchLifecycleConfiguration") {
		return nil, nil
	}
	if hasCode(err, "AccessDenied") {
		err = fs.ErrPermission
	}
	if err != nil {
		return nil, explain(err, "read the lifecycle of", bucket, "")
	}
	for _, rule := range lifecycle.Rules {
		prefix, byTags := scopeOf(rule)
		if rule.Status == types.ExpirationStatusEnabled && removesObjects(rule) && !byTags {
			expiries = append(expiries, Expiry{aws.ToString(rule.ID), aws.ToString(prefix)})
		}
	}
	return expiries, nil
}

func scopeOf(rule types.LifecycleRule) (prefix *string, byTags bool) {
	switch filter := rule.Filter; {
	case filter == nil:
		return rule.Prefix, false //nolint:staticcheck // a rule that was made without a filter has it here
	case filter.And != nil:
		return filter.And.Prefix, len(filter.And.Tags) > 0
	default:
		return filter.Prefix, filter.Tag != nil
	}
}

func removesObjects(rule types.LifecycleRule) bool {
	archives := slices.ContainsFunc(rule.Transitions, func(t types.Transition) bool {
		return t.StorageClass == types.TransitionStorageClassGlacier ||
			t.StorageClass == types.TransitionStorageClassDeepArchive
	})
	return archives || rule.Expiration != nil && (rule.Expiration.Days != nil || rule.Expiration.Date != nil)
}
