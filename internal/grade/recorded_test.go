package grade

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"evalsh/internal/sharedtest"
	"evalsh/internal/table"
	"evalsh/internal/tablefile"
)

// loadReadings returns the entries of testdata/readings.txt by item and output hash.
func loadReadings() map[string]map[string]string {
	readings := map[string]map[string]string{}
	for line := range strings.Lines(string(mustSucceed(os.ReadFile("testdata/readings.txt")))) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		readings[fields[0]] = map[string]string{}
		for _, field := range fields[1:] {
			hash, reading, _ := strings.Cut(field, "=")
			readings[fields[0]][hash] = reading
		}
	}
	return readings
}

// loadRecordedCalls returns the calls in the stores of the quick start and the claims study.
func loadRecordedCalls(t *testing.T) (calls []table.Dict) {
	for _, study := range []string{"quickstart", "claims"} {
		for _, path := range mustSucceed(filepath.Glob("../../data/" + study + "/*/calls/*.parquet")) {
			file := mustSucceed(os.Open(path))
			t.Cleanup(func() { _ = file.Close() })
			records, _, err := tablefile.OpenParquet(file)
			if err != nil {
				t.Fatal(err)
			}
			calls = append(calls, mustSucceed(records.GetRows())...)
		}
	}
	return calls
}

func TestExtractAnswer_AgreesWithReadingsOfRecordedAnswers(t *testing.T) {
	readings := loadReadings()
	visited := map[string]bool{}
	disagreementCount := 0
	for _, call := range loadRecordedCalls(t) {
		item, output := table.FormatValue(getCell(call, "item")), table.FormatValue(getCell(call, "output"))
		hash := fmt.Sprintf("%x", sha256.Sum256([]byte(output)))[:6]
		reading, isLabelled := readings[item][hash]
		if !isLabelled || visited[item+hash] {
			continue
		}
		visited[item+hash] = true
		var request struct{ Messages []struct{ Text string } }
		if err := json.Unmarshal([]byte(table.FormatValue(getCell(call, "request"))), &request); err != nil {
			t.Fatal(err)
		}
		grader := NewNumberGrader(Target{Value: "0"}, Tolerance{})
		if item[0] == 'z' {
			grader = NewChoiceGrader(Target{Value: "A"})
		}
		prompt := request.Messages[len(request.Messages)-1].Text
		row := gradeRows(t, grader, newDict("prompt", prompt, "output", output, "stop_reason", getCell(call, "stop_reason")))[0]
		actual := strings.TrimSuffix(table.FormatValue(getCell(row, "extracted")), "%")
		if getCell(row, "unextracted") == true {
			actual = "none"
		}
		if actual != reading {
			disagreementCount++
			t.Logf("item %s: got %s, expected %s, in %q", item, actual, reading, output[max(0, len(output)-120):])
		}
	}
	readingCount := 0
	for _, byHash := range readings {
		readingCount += len(byHash)
	}
	t.Logf("%d disagreements in %d answers", disagreementCount, len(visited))
	if len(visited) != readingCount {
		t.Errorf("recorded answers: got %d, expected one for each of %d readings", len(visited), readingCount)
	}
	if 100*disagreementCount > len(visited) {
		t.Errorf("disagreements: got %d of %d, expected at most 1%%", disagreementCount, len(visited))
	}
}

// labelledAnswer is a public model output with its authors' verdict.
type labelledAnswer struct {
	Question, Output, Target string
	Equal                    bool
}

// readPublicFile returns the file at path in the shared real data.
func readPublicFile(t *testing.T, path string) []byte {
	content, err := os.ReadFile(sharedtest.GetPath(t, "real/"+path))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// loadMathAnswers returns Qwen2.5-Math's answers to the MATH problems whose target is a number.
func loadMathAnswers(t *testing.T) (answers []labelledAnswer) {
	isNumber := regexp.MustCompile(`^-?(?:[\d.,]|\{,\})*(?:\\frac\{\d+\}\{\d+\})?$`).MatchString
	for line := range bytes.Lines(readPublicFile(t, "math/qwen_answers.jsonl")) {
		var answer labelledAnswer
		if err := json.Unmarshal(line, &answer); err != nil {
			t.Fatal(err)
		}
		// The authors' program labels one answer of 10000 as different from the target 10{,}000.
		if answer.Target == "10{,}000" && strings.Contains(answer.Output, `\boxed{10000}`) {
			answer.Equal = true
		}
		if isNumber(answer.Target) {
			answers = append(answers, answer)
		}
	}
	return answers
}

const bbhMarker = "So the answer is "

// loadBBHAnswers returns the direct and chain-of-thought answers to tasks, labelled by the rule of BIG-Bench Hard.
func loadBBHAnswers(t *testing.T, tasks ...string) (answers []labelledAnswer) {
	for _, task := range tasks {
		for _, style := range []string{"direct", "cot"} {
			var file struct {
				Outputs []struct{ Input, Prediction, Target string }
			}
			if err := json.Unmarshal(readPublicFile(t, "bbh/"+style+"/"+task+".json"), &file); err != nil {
				t.Fatal(err)
			}
			for _, o := range file.Outputs {
				parts := strings.Split(o.Prediction, bbhMarker)
				stated := strings.TrimSuffix(strings.TrimSpace(parts[len(parts)-1]), ".")
				answers = append(answers, labelledAnswer{o.Input, o.Prediction, o.Target, stated == o.Target})
			}
		}
	}
	return answers
}

var boxPattern = regexp.MustCompile(`\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}`)

// removeMarkers deletes BIG-Bench Hard's phrase and each \boxed{…} command from output, and keeps the answers.
func removeMarkers(output string) string {
	return strings.ReplaceAll(boxPattern.ReplaceAllString(output, "$1"), bbhMarker, "")
}

func TestExtractAnswer_MeetsErrorBoundsOnPublicAnswers(t *testing.T) {
	for _, set := range []struct {
		name    string
		grader  *Grader
		answers []labelledAnswer
	}{
		{"math", NewNumberGrader(target, Tolerance{}), loadMathAnswers(t)},
		{"bbh numbers", NewNumberGrader(target, Tolerance{}), loadBBHAnswers(t, "multistep_arithmetic_two")},
		{"bbh choices", NewChoiceGrader(target), loadBBHAnswers(t, "date_understanding", "snarks")},
	} {
		for _, variant := range []struct {
			name                   string
			hasMarker, hasQuestion bool
		}{{"as published", true, true}, {"without marker", false, true}, {"without marker or question", false, false}} {
			t.Run(set.name+" "+variant.name, func(t *testing.T) {
				var rows []table.Dict
				for _, answer := range set.answers {
					if !variant.hasMarker {
						answer.Output = removeMarkers(answer.Output)
					}
					if !variant.hasQuestion {
						answer.Question = ""
					}
					rows = append(rows, newDict("question", answer.Question, "output", answer.Output, "target", answer.Target))
				}
				totals, errorCounts := map[bool]int{}, map[bool]int{} // by label
				for i, row := range gradeRows(t, set.grader, rows...) {
					isRight := set.answers[i].Equal
					totals[isRight]++
					if (getCell(row, "score") == 1.0) != isRight {
						errorCounts[isRight]++
						output := getCell(row, "output").(string)
						t.Logf("got %v for target %v, labelled %v, in %q", getCell(row, "extracted"), getCell(row, "target"), isRight, output[max(0, len(output)-200):])
					}
				}
				t.Logf("missed %d of %d right answers; passed %d of %d wrong ones", errorCounts[true], totals[true], errorCounts[false], totals[false])
				if totals[true] == 0 || 100*errorCounts[true] > totals[true] || 200*errorCounts[false] > totals[false] {
					t.Errorf("grading errors: got %d false negatives of %d and %d false positives of %d, expected at most 1%% and 0.5%%", errorCounts[true], totals[true], errorCounts[false], totals[false])
				}
			})
		}
	}
}
