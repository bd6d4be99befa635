package store

import (
	"crypto/sha256"

	"github.com/parquet-go/parquet-go"
)

// planIDColumn is absent from the sealed files of release 0.1.0.
const planIDColumn = "plan_id"

// RequestHash identifies a canonical request, whichever item, arm or repeat made it.
type RequestHash [sha256.Size]byte

// HashRequest returns the hash of a canonical request.
func HashRequest(request []byte) RequestHash { return sha256.Sum256(request) }

// AnswerOrigin records which request an answer belongs to, when it arrived, and which frozen plan made the call.
type AnswerOrigin struct {
	Request  RequestHash
	ID, Time int64
	PlanID   string // empty outside a frozen plan
}

// ListAnswerOrigins returns the origin of each answer of the store in dir, once however many files contain it.
func ListAnswerOrigins(dir string) ([]AnswerOrigin, error) {
	files, err := New(dir).listUnreadFiles()
	if err != nil {
		return nil, err
	}
	var origins []AnswerOrigin
	isListed := map[AnswerOrigin]bool{}
	addAnswers := func(_ int, entries []*Entry) error {
		for _, e := range entries {
			origin := AnswerOrigin{Request: HashRequest([]byte(e.Request)), ID: e.ID, Time: e.Time, PlanID: e.PlanID}
			if e.Kind == KindAnswer && !isListed[origin] {
				isListed[origin] = true
				origins = append(origins, origin)
			}
		}
		return nil
	}
	setters := getIndexSetters()
	setters["request"] = func(e *Entry, v parquet.Value) { e.Request = readString(v) }
	setters[planIDColumn] = func(e *Entry, v parquet.Value) { e.PlanID = readInternedString(v) }
	for _, f := range files {
		var entries []*Entry
		if f.isJournal() {
			entries, err = readJournal(f.path)
		} else {
			err = readSealedFile(f.path, setters, func(int, int) bool { return true }, addAnswers)
		}
		if err != nil {
			return nil, err
		}
		_ = addAnswers(0, entries) // addAnswers never fails
	}
	return origins, nil
}
