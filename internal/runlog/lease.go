package runlog

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"evalsh/internal/digest"
)

const (
	leaseDirectory = ".leases/"
	// LeaseDuration is how long a lease remains valid without renewal.
	LeaseDuration = 2 * time.Minute
)

// Lease is the equivalent of a store's file lock in a bucket: an object that is not empty and was written within
// LeaseDuration. It requires a service whose listings include every completed write.
type Lease struct {
	bucket Bucket
	name   string // .leases/SHARD_COUNT/SHARD_INDEX/OWNER
}

// NewLease returns the lease of owner for one of shardCount shards, or for all calls if shardCount is 0. The leases of
// one owner never conflict, so that a restarted process does not wait for its predecessor.
func NewLease(bucket Bucket, owner string, shardIndex, shardCount int) *Lease {
	name := fmt.Sprintf("%s%d/%d/%s", leaseDirectory, shardCount, shardIndex%max(shardCount, 1), ShortenID(digest.ComputeHex(owner)))
	return &Lease{bucket: bucket, name: name}
}

// TryAcquireLease reports whether it acquired l. If two owners try at the same time, both may fail.
func (l *Lease) TryAcquireLease(ctx context.Context) (isAcquired bool, err error) {
	if err := l.RenewLease(ctx); err != nil {
		return false, err
	}
	leases, err := l.bucket.ListObjects(ctx, leaseDirectory)
	if err != nil {
		return false, err
	}
	serviceTime := leases[l.name].ModifiedTime
	for name, other := range leases {
		if other.Size > 0 && serviceTime.Sub(other.ModifiedTime) < LeaseDuration && l.conflictsWith(name) {
			return false, l.ReleaseLease(ctx)
		}
	}
	return true, nil
}

// conflictsWith reports whether the lease otherName has another owner, and may cover the same calls as l.
func (l *Lease) conflictsWith(otherName string) bool {
	shard, otherShard := path.Dir(l.name), path.Dir(otherName)
	isPeerShard := shard != otherShard && path.Dir(shard) == path.Dir(otherShard)
	return !isPeerShard && path.Base(l.name) != path.Base(otherName)
}

// RenewLease makes l valid for LeaseDuration.
func (l *Lease) RenewLease(ctx context.Context) error { return l.putContents(ctx, "active\n") }

// ReleaseLease makes l invalid. It requires no permission to delete.
func (l *Lease) ReleaseLease(ctx context.Context) error { return l.putContents(ctx, "") }

func (l *Lease) putContents(ctx context.Context, contents string) error {
	return l.bucket.PutObject(ctx, l.name, strings.NewReader(contents), int64(len(contents)))
}
