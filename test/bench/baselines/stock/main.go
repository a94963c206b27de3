// Command stock is the handlers that a Go user would write: the events package, encoding/json and the SDK.
package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"log"
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/firehose"
	"github.com/aws/aws-sdk-go-v2/service/firehose/types"
	"github.com/klauspost/compress/zstd"
)

type line struct {
	Op    string         `json:"op"`
	Table string         `json:"table"`
	Key   map[string]any `json:"key"`
	Item  map[string]any `json:"item,omitempty"`
	Old   map[string]any `json:"old,omitempty"`
	Time  string         `json:"time"`
	Seq   string         `json:"seq"`
	ID    string         `json:"id"`
}

// Firehose bills each record in units of 5 KB, so lines are packed.
const packSize, callBytes = 250_000, 4 << 20

var ops = map[string]string{"INSERT": "insert", "MODIFY": "update", "REMOVE": "delete"}

func plainItem(image map[string]events.DynamoDBAttributeValue) map[string]any {
	item := make(map[string]any, len(image))
	for name, value := range image {
		item[name] = plain(value)
	}
	return item
}

func plain(value events.DynamoDBAttributeValue) any {
	switch value.DataType() {
	case events.DataTypeString:
		return value.String()
	case events.DataTypeNumber:
		return json.Number(value.Number())
	case events.DataTypeBoolean:
		return value.Boolean()
	case events.DataTypeMap:
		return plainItem(value.Map())
	case events.DataTypeList:
		list := make([]any, len(value.List()))
		for i, element := range value.List() {
			list[i] = plain(element)
		}
		return list
	default:
		return nil
	}
}

// forwarder compresses its records if it is given an encoder.
func forwarder(edit func(*line) bool, encoder *zstd.Encoder) any {
	settings, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	client := firehose.NewFromConfig(settings)
	stream := aws.String(os.Getenv("TAILRACE_STREAM"))
	put := func(ctx context.Context, records []types.Record) error {
		if encoder != nil {
			for i := range records {
				records[i].Data = encoder.EncodeAll(records[i].Data, nil)
			}
		}
		for len(records) > 0 {
			input := &firehose.PutRecordBatchInput{DeliveryStreamName: stream, Records: records}
			answer, err := client.PutRecordBatch(ctx, input)
			if err != nil {
				return err
			}
			var refused []types.Record
			for i, entry := range answer.RequestResponses {
				if entry.ErrorCode != nil {
					refused = append(refused, records[i])
				}
			}
			records = refused
		}
		return nil
	}
	return func(ctx context.Context, event events.DynamoDBEvent) (response events.DynamoDBEventResponse, err error) {
		var batch []types.Record
		size := 0
		for _, r := range event.Records {
			c := r.Change
			l := line{
				Op:    ops[r.EventName],
				Table: strings.Split(r.EventSourceArn, "/")[1],
				Key:   plainItem(c.Keys),
				Item:  plainItem(c.NewImage),
				Old:   plainItem(c.OldImage),
				Time:  c.ApproximateCreationDateTime.UTC().Format("2006-01-02T15:04:05.000000Z"),
				Seq:   strings.Repeat("0", 40-len(c.SequenceNumber)) + c.SequenceNumber,
				ID:    r.EventID,
			}
			if !edit(&l) {
				continue
			}
			data, err := json.Marshal(l)
			if err != nil {
				return response, err
			}
			if size+len(data) >= callBytes {
				if err := put(ctx, batch); err != nil {
					return response, err
				}
				batch, size = nil, 0
			}
			if len(batch) == 0 || len(batch[len(batch)-1].Data)+len(data) >= packSize {
				batch = append(batch, types.Record{})
			}
			pack := &batch[len(batch)-1]
			pack.Data = append(append(pack.Data, data...), '\n')
			size += len(data) + 1
		}
		return response, put(ctx, batch)
	}
}

var hashKey = []byte(os.Getenv("HASH_KEY"))

func steps(l *line) bool {
	float := func(name string) float64 {
		number, _ := l.Item[name].(json.Number)
		value, _ := number.Float64()
		return value
	}
	if float("qty") <= 2 {
		return false
	}
	for _, image := range []map[string]any{l.Item, l.Old} {
		if card, ok := image["card"].(map[string]any); ok {
			delete(card, "number")
		}
		if email, ok := image["email"].(string); ok {
			mac := hmac.New(sha256.New, hashKey)
			mac.Write([]byte(email))
			image["email"] = hex.EncodeToString(mac.Sum(nil))
		}
	}
	l.Item["cents"] = float("total") * 100
	return true
}

func transformer(edit func([]byte) ([]byte, error)) any {
	return func(event events.KinesisFirehoseEvent) (response events.KinesisFirehoseResponse, err error) {
		for _, r := range event.Records {
			data, err := edit(r.Data)
			if err != nil {
				return response, err
			}
			response.Records = append(response.Records, events.KinesisFirehoseResponseRecord{
				RecordID: r.RecordID, Result: "Ok", Data: append(data, '\n'),
			})
		}
		return response, nil
	}
}

func add(data []byte) ([]byte, error) {
	var document map[string]any
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	document["source"] = "orders"
	return json.Marshal(document)
}

func main() {
	switch os.Getenv("JOB") {
	case "forward":
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		lambda.Start(forwarder(func(*line) bool { return true }, encoder))
	case "steps":
		lambda.Start(forwarder(steps, nil))
	case "newline":
		lambda.Start(transformer(func(data []byte) ([]byte, error) { return data, nil }))
	case "add":
		lambda.Start(transformer(add))
	}
}
