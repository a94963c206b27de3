package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/firehose"
	"github.com/aws/aws-sdk-go-v2/service/firehose/schemas"
	"github.com/aws/aws-sdk-go-v2/service/firehose/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"

	"github.com/tailrace-dev/tailrace/internal/boot"
	"github.com/tailrace-dev/tailrace/internal/rawjson"
)

// attemptTimeout gives up on a call that hangs, in time to try again.
const attemptTimeout = 20 * time.Second

func (f *Firehose) newClient(config aws.Config) *firehose.Client {
	return firehose.NewFromConfig(config, func(o *firehose.Options) {
		o.Retryer = aws.NopRetryer{} // Flush retries, because it must also do so for single entries
		// put writes JSON, and the default is up to the SDK version in the user's module.
		o.Protocol = awsjson.New11(schemas.Firehose_20150804)
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.WithTransportOptions(boot.GatherWrites)
		}
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Build.Add(middleware.BuildMiddlewareFunc("tailraceBody", f.useBody), middleware.Before)
		})
	})
}

// useBody swaps in the body that put has encoded. The SDK still signs, sends and reads the answer;
// its own encoder would take longer over the base64 than all the rest of forward.
func (f *Firehose) useBody(ctx context.Context, in middleware.BuildInput, next middleware.BuildHandler) (
	out middleware.BuildOutput, metadata middleware.Metadata, err error,
) {
	request, ok := in.Request.(*smithyhttp.Request)
	if !ok {
		return out, metadata, errors.New("the SDK's request is not HTTP")
	}
	if request, err = request.SetStream(bytes.NewReader(f.body)); err != nil {
		return out, metadata, err
	}
	request.ContentLength = int64(len(f.body))
	in.Request = request
	return next.HandleBuild(ctx, in)
}

// put makes one call, and keeps only the packs that it did not get in.
func (f *Firehose) put(ctx context.Context) error {
	f.body = append(f.body[:0], `{"DeliveryStreamName":`...)
	f.body = rawjson.AppendString(f.body, f.stream)
	f.body = append(f.body, `,"Records":[`...)
	for _, p := range f.packs {
		f.body = append(rawjson.Comma(f.body), `{"Data":`...)
		f.body = append(rawjson.AppendBase64(f.body, p.encoded), '}')
	}
	f.body = append(f.body, "]}"...)

	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	input := &firehose.PutRecordBatchInput{DeliveryStreamName: &f.stream, Records: []types.Record{}}
	answer, err := f.client().PutRecordBatch(ctx, input)
	if err != nil {
		return err
	}
	if len(answer.RequestResponses) != len(f.packs) {
		return fmt.Errorf("%d answers for %d records", len(answer.RequestResponses), len(f.packs))
	}
	refused := f.packs[:0]
	for i, entry := range answer.RequestResponses {
		if code := aws.ToString(entry.ErrorCode); code != "" || aws.ToString(entry.RecordId) == "" {
			refused = append(refused, f.packs[i])
			err = fmt.Errorf("a record was refused: %s", code)
		} else {
			f.Accepted += f.packs[i].lines
		}
	}
	f.packs = refused
	return err
}

// IsPermanent reports whether Firehose refused a call for a reason that waiting does not cure, such
// as a missing grant, stream or key.
func IsPermanent(err error) bool {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if !answered {
		return false
	}
	status := response.HTTPStatusCode()
	throttled := retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
	_, overloaded := errors.AsType[*types.ServiceUnavailableException](err)
	return status/100 == 4 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout &&
		!throttled && !overloaded
}
