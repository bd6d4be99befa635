// Package timestamp requests and checks RFC 3161 time-stamp tokens for the id of a plan.
package timestamp

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"slices"
	"time"

	"github.com/digitorus/pkcs7"
	rfc3161 "github.com/digitorus/timestamp"
)

const (
	requestTimeout   = time.Minute
	maxResponseBytes = 1 << 20
)

// Token is a time-stamp token whose signature matches the certificate Signer. Signer may be untrusted.
type Token struct {
	Time   time.Time
	Signer *x509.Certificate

	nonce        *big.Int
	certificates []*x509.Certificate
}

// RequestToken sends planID, a SHA-256 digest in hexadecimal, to the authority at url. It returns the DER-encoded
// response, which ParseResponse accepts.
func RequestToken(ctx context.Context, url, planID string) ([]byte, error) {
	digest, err := hex.DecodeString(planID)
	if err != nil {
		return nil, err
	}
	nonce, err := rand.Int(rand.Reader, new(big.Int).Lsh(big.NewInt(1), 64))
	if err != nil {
		return nil, err
	}
	query, err := (&rfc3161.Request{HashAlgorithm: crypto.SHA256, HashedMessage: digest, Certificates: true, Nonce: nonce}).Marshal()
	if err != nil {
		return nil, err
	}
	response, err := postQuery(ctx, url, query)
	if err != nil {
		return nil, err
	}
	token, err := ParseResponse(response, planID)
	if err != nil {
		return nil, err
	}
	if token.nonce == nil || token.nonce.Cmp(nonce) != 0 {
		return nil, fmt.Errorf("nonce: got %v, expected %v", token.nonce, nonce)
	}
	return response, nil
}

func postQuery(ctx context.Context, url string, query []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(query))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/timestamp-query")
	response, err := (&http.Client{Timeout: requestTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP status: got %s, expected 200 from an RFC 3161 authority", response.Status)
	}
	return io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
}

// ParseResponse returns the token in response. It returns an error unless the token is for planID, and is signed by
// the time-stamping certificate that it contains.
func ParseResponse(response []byte, planID string) (*Token, error) {
	parsed, err := rfc3161.ParseResponse(response) // checks the signature if the token contains certificates
	if err != nil {
		return nil, fmt.Errorf("not a valid RFC 3161 token: %w", err)
	}
	if digest := hex.EncodeToString(parsed.HashedMessage); parsed.HashAlgorithm != crypto.SHA256 || digest != planID {
		return nil, fmt.Errorf("time-stamped digest: got %v %s, expected the plan's id, %s", parsed.HashAlgorithm, digest, planID)
	}
	signedData, err := pkcs7.Parse(parsed.RawToken)
	if err != nil {
		return nil, err
	}
	signer := signedData.GetOnlySigner()
	if signer == nil || !slices.Contains(signer.ExtKeyUsage, x509.ExtKeyUsageTimeStamping) {
		return nil, errors.New("the token must contain the certificate of its one signer, with the extended key usage timeStamping")
	}
	return &Token{Time: parsed.Time.UTC(), Signer: signer, nonce: parsed.Nonce, certificates: parsed.Certificates}, nil
}

// CheckSigner returns an error unless t.Signer chained to a certificate of rootsPEM at t.Time. It uses no network, and
// so does not check revocation.
func (t *Token) CheckSigner(rootsPEM []byte) error {
	options := x509.VerifyOptions{
		Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(),
		CurrentTime: t.Time, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping},
	}
	if !options.Roots.AppendCertsFromPEM(rootsPEM) {
		return errors.New("got no certificate, expected at least one in PEM format")
	}
	for _, certificate := range t.certificates {
		options.Intermediates.AddCert(certificate)
	}
	_, err := t.Signer.Verify(options)
	return err
}
