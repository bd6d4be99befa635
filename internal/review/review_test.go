package review

import (
	"fmt"
	"strings"
	"testing"

	"evalsh/internal/dispatch"
	"evalsh/internal/record"
)

func TestRunBlindReview_SetsStatusFromExternalReplies(t *testing.T) {
	directory := newTempDirectory(t)
	records := buildRecords(newStudy(2))
	runReview := func() *Review {
		return mustSucceed(RunBlindReview(t.Context(), records, Blinding{}, ExternalReplies("in"), directory))
	}
	r := runReview()
	assertEqual(t, fmt.Sprintln(r.Status, r.Missing), "waiting [case0.jsonl case1.jsonl]\n")
	first := formatReply(r.packets[0], passAll)
	second := formatReply(r.packets[1], passAll)

	directory.mustWriteFile("in/case0.jsonl", "\uFEFF"+first)
	assertEqual(t, runReview().Status, Waiting)
	directory.mustWriteFile("in/case1.jsonl", first) // the reply to another packet
	r = runReview()
	assertEqual(t, r.Status == Flagged && r.Records == nil && r.Agreement == nil && r.Disagreements == nil, true)
	assertEqual(t, strings.Contains(directory.mustReadFile(validationFile), "unknown to this packet"), true)

	directory.mustWriteFile("in/case1.jsonl", second) // replacing the reply would be an unrecorded retry
	_, err := RunBlindReview(t.Context(), records, Blinding{}, ExternalReplies("in"), directory)
	assertErrorContains(t, err, "CASE.retry.jsonl")
	directory.mustWriteFile("in/case1.jsonl", first)

	directory.mustWriteFile("in/case1.retry.jsonl", second)
	r = runReview()
	assertEqual(t, r.Status == Complete && !directory.Files.Exists(validationFile), true)
	assertEqual(t, formatColumn(r.Records, "score"), "[1 1 1 1 1 1 1 1 1 1 1 1]") // by the retry, not the flagged reply
	assertEqual(t, formatColumn(r.Reviewers, "tool_use"), "[tool use unchecked tool use unchecked tool use unchecked]")

	directory.mustWriteFile("in/case0.retry.jsonl", first)
	assertEqual(t, formatColumn(runReview().Flags, "check"), "[retry]")
}

func TestRunBlindReview_ValidatesExternalTranscript(t *testing.T) {
	records := buildRecords(newStudy(1))
	reply := formatReply(mustSucceed(RunBlindReview(t.Context(), records, Blinding{}, nil, newTempDirectory(t))).packets[0], passAll)
	const start = `{"type":"system","subtype":"init","session_id":"s"}` + "\n"
	const call = `{"type":"assistant","message":{"id":"a","content":[{"type":"tool_use","id":"t","name":"Read","input":{}}]}}` + "\n"
	end := func(text string) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"id":"b","content":[{"type":"text","text":%s}]}}`+"\n"+`{"type":"result","subtype":"success"}`, encodeJSON(text))
	}
	for messages, expected := range map[string]string{
		start + end(reply): "complete[no tools]", start + call + end(reply): "flagged[used tools]",
		start + end("Something else."): "flagged[no tools]", "not a log": "flagged[tool use unchecked]",
	} {
		directory := newTempDirectory(t)
		directory.mustWriteFile("in/case0.jsonl", reply)
		directory.mustWriteFile("in/case0.transcript.jsonl", messages)
		r := mustSucceed(RunBlindReview(t.Context(), records, Blinding{}, ExternalReplies("in"), directory))
		assertEqual(t, r.Status+formatColumn(r.Reviewers, "tool_use"), expected)

		assertEqual(t, directory.Files.Remove("in/case0.transcript.jsonl"), nil)
		_, err := RunBlindReview(t.Context(), records, Blinding{}, ExternalReplies("in"), directory)
		assertErrorContains(t, err, "case0.transcript.jsonl differs from the stored reply")
	}
}

func TestRunBlindReview_RejectsReplacedReply(t *testing.T) {
	directory := newTempDirectory(t)
	records := buildRecords(newStudy(1))
	runReview := func(reviewers Reviewers) (*Review, error) {
		return RunBlindReview(t.Context(), records, Blinding{}, reviewers, directory)
	}
	newStubReviewer := func(answer dispatch.Answer) Reviewers {
		return ModelReviewer{Send: func([]dispatch.Call) ([]dispatch.Answer, error) { return []dispatch.Answer{answer}, nil }}
	}
	packet := mustSucceed(runReview(nil)).packets[0]
	first := formatReply(packet, passAll)
	biasedReply := formatReply(packet, func(a answer, _ string) bool { return a.run.Arm == "treated" })

	// Neither a failed call nor an empty file counts as the first reply.
	var failed dispatch.Answer
	failed.Failure = "overloaded"
	assertEqual(t, mustSucceed(runReview(newStubReviewer(failed))).Status, Flagged)
	directory.mustWriteFile("in/case0.jsonl", "")
	assertEqual(t, mustSucceed(runReview(ExternalReplies("in"))).Status, Waiting)
	directory.mustWriteFile("in/case0.jsonl", first)
	assertEqual(t, mustSucceed(runReview(ExternalReplies("in"))).Status, Complete)

	directory.mustWriteFile("in/case0.jsonl", biasedReply)
	directory.mustWriteFile("elsewhere/case0.jsonl", biasedReply)
	for _, second := range []Reviewers{ExternalReplies("in"), ExternalReplies("elsewhere"), newStubReviewer(dispatch.Answer{Text: biasedReply})} {
		_, err := runReview(second)
		assertErrorContains(t, err, "a review is made once")
	}
	assertEqual(t, directory.mustReadFile("replies/case0.jsonl"), first)
	directory.mustWriteFile("in/case0.jsonl", strings.ReplaceAll(first, "\n", "\r\n"))
	assertEqual(t, mustSucceed(runReview(ExternalReplies("in"))).Status, Complete)
}

func TestModelReviewer_RetriesOnlyInvalidRepliesOnce(t *testing.T) {
	directory := newTempDirectory(t)
	records := buildRecords(newStudy(3))
	packets := mustSucceed(RunBlindReview(t.Context(), records, Blinding{}, nil, directory)).packets
	replies := map[string]string{"case0/0": formatReply(packets[0], passAll), "case1/0": " Fine! ", "case1/1": formatReply(packets[1], passAll)}
	var requested []string
	r := mustSucceed(RunBlindReview(t.Context(), records, Blinding{}, ModelReviewer{Send: func(calls []dispatch.Call) (answers []dispatch.Answer, _ error) {
		for _, c := range calls {
			m := c.Request.Messages
			assertEqual(t, len(m) == 2 && c.Arm == "" && c.Role == record.RoleReviewer, true)
			assertEqual(t, m[0].Content+m[1].Content, directory.mustReadFile("packets/REVIEWER-PROMPT.md")+directory.mustReadFile("packets/"+c.Item+".md"))
			requested = append(requested, fmt.Sprintf("%s/%d", c.Item, c.Attempt))
			answers = append(answers, dispatch.Answer{Text: replies[requested[len(requested)-1]]})
		}
		return answers, nil
	}}, directory))
	assertEqual(t, fmt.Sprint(requested), "[case0/0 case1/0 case2/0 case1/1 case2/1]")
	assertEqual(t, directory.mustReadFile("replies/case1.jsonl"), " Fine! ")
	assertEqual(t, r.Status+formatColumn(mustSucceed(r.Flags.DropDuplicates(t.Context(), "item")), "item"), "flagged[case2]")
}

func TestParseAttempt_FlagsTruncatedReply(t *testing.T) {
	reply := dispatch.Answer{Text: `{"answer":`}
	reply.StopReason = "max_tokens"
	assertEqual(t, strings.Contains(fmt.Sprint(ModelReviewer{}.parseAttempt(&packet{}, reply).flags), "raise the reviewer's max_tokens"), true)
}

func TestRunBlindReview_ReplacesOnlyJudgedCriteria(t *testing.T) {
	directory := newTempDirectory(t)
	fixtures := newStudy(1)
	for _, fixture := range fixtures {
		fixture.judgments = append(fixture.judgments, record.Judgment{Criterion: "pattern", Kind: "regex", Weight: 2, IsScored: true, Score: record.ScoreVerdict(true)})
	}
	fixtures[5].Status = record.StatusExcluded
	records := buildRecords(fixtures)
	packet := mustSucceed(RunBlindReview(t.Context(), records, Blinding{}, nil, directory)).packets[0]
	directory.mustWriteFile("in/case0.jsonl", formatReply(packet, func(a answer, _ string) bool { return a.run.Arm == "treated" }))
	r := mustSucceed(RunBlindReview(t.Context(), records, Blinding{}, ExternalReplies("in"), directory))

	assertEqual(t, formatColumn(records, "score"), "[0.75 0.75 0.75 0.75 0.75 <nil>]")
	assertEqual(t, formatColumn(r.Records, "score"), "[1 1 1 0.5 0.5 <nil>]")
	for name, expected := range map[string]string{
		"arm": "[treated untreated]", "both_passed": "[3 0]", "both_failed": "[0 2]", "only_judge_passed": "[0 2]", "only_review_passed": "[3 0]",
		"agreement": "[0.5 0.5]",
	} {
		assertEqual(t, formatColumn(r.Agreement, name), expected)
	}
	disagreements := mustSucceed(r.Disagreements.SortBy(t.Context(), "arm"))
	assertEqual(t, formatColumn(disagreements, "judge")+formatColumn(disagreements, "review"), "[FAIL FAIL FAIL PASS PASS][PASS PASS PASS FAIL FAIL]")
	assertEqual(t, formatColumn(disagreements, "evidence"), "["+strings.Repeat(`met: it ("is here") `, 3)+"missing: it missing: it]")
}
