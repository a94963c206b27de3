package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/tailrace-dev/tailrace/internal/lambda/boot"
	"github.com/tailrace-dev/tailrace/internal/lambda/reader"
	"github.com/tailrace-dev/tailrace/internal/line"
	"github.com/tailrace-dev/tailrace/internal/wiring"
)

// store is the lake's bucket.
type store struct {
	client         *s3.Client
	lake           *reader.Lake
	bucket, prefix string
}

func newStore(config aws.Config) (store, error) {
	lake, err := reader.NewLake(config)
	return store{boot.S3(config), lake, os.Getenv(wiring.EnvLakeBucket), os.Getenv(wiring.EnvLakePrefix)}, err
}

func (s store) list(ctx context.Context, prefix string) (objects []types.Object, err error) {
	listing := boot.Listing{Client: s.client, Bucket: s.bucket, Prefix: s.prefix + prefix}
	err = listing.Each(ctx, func(object types.Object) { // no more than is needed, of what may be millions
		objects = append(objects, types.Object{Key: object.Key, LastModified: object.LastModified})
	})
	return objects, err
}

// read returns a record, or nil if there is none. It lists first, because S3 tells a role that may list
// only a folder that it is denied, and not that the object is missing.
func read[T any](ctx context.Context, s store, key string) (*T, error) {
	if found, err := s.list(ctx, key); err != nil || len(found) == 0 {
		return nil, err
	}
	object, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + key)})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	var value T
	if err := json.NewDecoder(object.Body).Decode(&value); err != nil {
		return nil, fmt.Errorf("read %s: %w", key, err)
	}
	return &value, nil
}

func (s store) write(ctx context.Context, key string, record *spelling) error {
	text, _ := json.MarshalIndent(record, "", "  ")
	object := &s3.PutObjectInput{Bucket: &s.bucket, Key: aws.String(s.prefix + key), Body: bytes.NewReader(text)}
	_, err := s.client.PutObject(ctx, object)
	return err
}

var errTooLarge = errors.New("the lake is too large to show in one call that this config spells every key as before. " +
	"Keep the patterns, the hash secret and the table's name as they were, or " + startAgain)

// errSettled ends the reading of an object.
var errSettled = errors.New("no doubt is left")

// settle reads the lake from its newest object back, until a line refuses the config or no doubt is left.
func (s store) settle(ctx context.Context, doubts []doubt) error {
	if len(doubts) == 0 {
		return nil
	}
	until := boot.After(ctx, 0.8)
	objects, err := s.list(ctx, wiring.LakeData)
	if err != nil {
		return err
	}
	slices.SortStableFunc(objects, func(a, b types.Object) int { return a.LastModified.Compare(*b.LastModified) })
	for _, object := range slices.Backward(objects) {
		if time.Now().After(until) {
			return errTooLarge
		}
		err := s.eachChange(ctx, *object.Key, func(table string, key []byte) (err error) {
			doubts, err = try(doubts, table, key)
			return err
		})
		switch {
		case errors.Is(err, errSettled):
			return nil
		case err != nil && !errors.Is(err, reader.ErrUnreadable): // no reader shows what it cannot read
			return err
		}
	}
	return nil
}

// try returns the doubts that are left after one line.
func try(doubts []doubt, table string, key []byte) ([]doubt, error) {
	left := doubts[:0]
	for _, d := range doubts {
		concerned := d.table == "" || d.table == table
		if concerned {
			if err := d.check(table, key); err != nil {
				return nil, err
			}
		}
		if !concerned || d.everyLine {
			left = append(left, d)
		}
	}
	if len(left) == 0 {
		return nil, errSettled
	}
	return left, nil
}

func (s store) eachChange(ctx context.Context, object string, visit func(table string, key []byte) error) error {
	return s.lake.EachLine(ctx, object, func(_ int, text []byte) error {
		header := line.ReadHeader(text)
		if !header.Has(line.Changes) {
			return nil
		}
		return visit(string(header.Table()), header.Key())
	})
}
