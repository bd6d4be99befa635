// Package blob lists, opens and puts the objects below one prefix of an S3-compatible bucket.
package blob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// ErrRejected marks a request that the service rejected, and would reject again.
var ErrRejected = errors.New("rejected")

// Bucket is a prefix of a bucket. Object names are relative to the prefix. It is safe for concurrent use.
type Bucket struct {
	client *minio.Client
	name   string
	prefix string // empty, or with a trailing slash
}

// Object is an entry of a listing.
type Object struct {
	Size         int64
	ModifiedTime time.Time // by the service's clock
}

// NewBucket parses location, s3://BUCKET/PREFIX, and reads the endpoint, region and credentials from the AWS_*
// variables and the shared credentials file. Without credentials, requests are anonymous. It sends no request.
func NewBucket(location string) (*Bucket, error) {
	bucketPath, isS3 := strings.CutPrefix(location, "s3://")
	name, prefix, _ := strings.Cut(bucketPath, "/")
	if !isS3 || s3utils.CheckValidBucketName(name) != nil {
		return nil, fmt.Errorf("got %q, expected a directory or s3://BUCKET/PREFIX", location)
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL: expected https://HOST[:PORT] or http://HOST[:PORT], without a path")
	}
	homeDirectory, _ := os.UserHomeDir() // without one, there is no default credentials file
	credentialsPath := cmp.Or(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(cmp.Or(homeDirectory, os.DevNull), ".aws", "credentials"))
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:      credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{Filename: credentialsPath}}),
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: 3,
	})
	return &Bucket{client: client, name: name, prefix: prefix}, err
}

// String returns s3://BUCKET/PREFIX.
func (b *Bucket) String() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

// GetEndpoint returns the host and port of the service.
func (b *Bucket) GetEndpoint() string { return b.client.EndpointURL().Host }

// ListObjects returns the objects whose names start with namePrefix, by name.
func (b *Bucket) ListObjects(ctx context.Context, namePrefix string) (map[string]Object, error) {
	objects := map[string]Object{}
	for info := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + namePrefix, Recursive: true}) {
		if info.Err != nil {
			return nil, b.wrapError("list", namePrefix, info.Err)
		}
		objects[strings.TrimPrefix(info.Key, b.prefix)] = Object{Size: info.Size, ModifiedTime: info.LastModified}
	}
	return objects, context.Cause(ctx) // a canceled listing ends without an error
}

// CopyObject writes the contents of the object name to output.
func (b *Bucket) CopyObject(ctx context.Context, name string, output io.Writer) error {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err == nil {
		defer body.Close()
		_, err = io.Copy(output, body)
	}
	return b.wrapError("read", name, err)
}

// PutObject atomically creates or replaces the object name with size bytes of contents. The service checks their MD5 digest.
func (b *Bucket) PutObject(ctx context.Context, name string, contents io.ReadSeeker, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, contents, size, minio.PutObjectOptions{SendContentMd5: true, DisableContentSha256: true})
	return b.wrapError("write", name, err)
}

func (b *Bucket) wrapError(operation, name string, err error) error {
	if err == nil {
		return nil
	}
	response := minio.ToErrorResponse(err)
	isTransient := response.StatusCode == http.StatusTooManyRequests || response.Code == "RequestTimeout"
	if response.StatusCode/100 == 4 && !isTransient {
		err = fmt.Errorf("%w with %s (%w); check the bucket, AWS_ENDPOINT_URL, and AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE", ErrRejected, response.Code, err)
	}
	return fmt.Errorf("cannot %s %s/%s at %s: %w", operation, b, name, b.GetEndpoint(), err)
}
