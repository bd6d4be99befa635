package digest

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

// The one-block example of FIPS 180-2, appendix B.1.
const abcDigest = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"

func TestComputeHex_MatchesPublishedVector(t *testing.T) {
	if got := ComputeHex("abc"); got != abcDigest {
		t.Errorf("got %s, expected %s", got, abcDigest)
	}
}

func TestReadHex_MatchesPublishedVector(t *testing.T) {
	if got, err := ReadHex(iotest.OneByteReader(strings.NewReader("abc"))); got != abcDigest || err != nil {
		t.Errorf("got %s, %v, expected %s", got, err, abcDigest)
	}
}

func TestReadHex_ReturnsReadError(t *testing.T) {
	if got, err := ReadHex(iotest.ErrReader(io.ErrClosedPipe)); err == nil {
		t.Errorf("got %s, expected an error", got)
	}
}
