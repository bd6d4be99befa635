// Package digest computes SHA-256 digests in lower-case hexadecimal, as sha256sum prints them.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
)

// ComputeHex returns the digest of data.
func ComputeHex[T ~string | ~[]byte](data T) string {
	sum := sha256.Sum256([]byte(data))
	return hex.EncodeToString(sum[:])
}

// ReadHex returns the digest of the bytes that remain in reader.
func ReadHex(reader io.Reader) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, reader); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
