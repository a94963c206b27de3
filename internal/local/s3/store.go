// Package s3 keeps buckets in folders, and serves the four S3 calls that tailrace makes.
package s3

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailrace-dev/tailrace/internal/local/assembly"
	"github.com/tailrace-dev/tailrace/internal/local/iam"
)

// Store is the buckets of one run.
type Store struct {
	App      *assembly.Assembly
	Policies *iam.Policies
	// Folders maps each bucket's name to its folder.
	Folders map[string]string
	// Scratch is on the same file system, and holds objects until they are whole.
	Scratch string
	// Created hears of each new object.
	Created func(bucket, key string)
}

// Name returns the bucket in an ARN.
func Name(arn string) string { return arn[strings.LastIndex(arn, ":")+1:] }

// ErrAccess wraps a call that the policies, or the wiring, would not let through.
var ErrAccess = errors.New("AccessDenied")

// open authorizes a call on an object, with its bucket's key, and returns its file.
func (s *Store) open(role, action, bucket, key string) (string, error) {
	folder, ok := s.Folders[bucket]
	if !ok || !filepath.IsLocal(key) {
		return "", fmt.Errorf("%w: s3://%s/%s is not in the pipeline's buckets", ErrAccess, bucket, key)
	}
	err := s.Policies.Check(iam.Call{Role: role, Action: action, Resource: "arn:aws:s3:::" + bucket + "/" + key})
	if use := map[string]string{"s3:PutObject": "kms:GenerateDataKey", "s3:GetObject": "kms:Decrypt"}[action]; err == nil && use != "" {
		err = s.Policies.CheckKey(role, use, s.keyOf(bucket), "s3")
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrAccess, err)
	}
	return filepath.Join(folder, key), nil
}

func (s *Store) keyOf(bucket string) string {
	resource := s.App.Find("AWS::S3::Bucket", bucket)
	if resource == nil {
		return ""
	}
	p, _ := assembly.Decode[struct {
		BucketEncryption struct {
			ServerSideEncryptionConfiguration [1]struct {
				ServerSideEncryptionByDefault struct{ KMSMasterKeyID string }
			}
		}
	}](resource)
	return p.BucketEncryption.ServerSideEncryptionConfiguration[0].ServerSideEncryptionByDefault.KMSMasterKeyID
}

// Put stores an object whole or not at all.
func (s *Store) Put(role, bucket, key string, body io.Reader) error {
	path, err := s.open(role, "s3:PutObject", bucket, key)
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(s.Scratch, ".upload-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, body)
	if err := errors.Join(err, partial.Chmod(0o644), partial.Close(), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	s.Created(bucket, key)
	return nil
}

type object struct {
	Key  string
	Size int64
}

func (s *Store) list(role, bucket, prefix string) (objects []object, err error) {
	call := iam.Call{Role: role, Action: "s3:ListBucket", Resource: "arn:aws:s3:::" + bucket, Context: map[string]string{"s3:prefix": prefix}}
	if err := s.Policies.Check(call); err != nil || s.Folders[bucket] == "" {
		return nil, errors.Join(ErrAccess, err)
	}
	err = fs.WalkDir(os.DirFS(s.Folders[bucket]), ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(key, prefix) {
			return err
		}
		if info, err := entry.Info(); err == nil { // else it has just been deleted
			objects = append(objects, object{key, info.Size()})
		}
		return nil
	})
	slices.SortFunc(objects, func(a, b object) int { return strings.Compare(a.Key, b.Key) })
	return objects, err
}
