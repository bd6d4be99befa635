package tablefile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// cellClass is a coarse type of a cell, by which a header is compared with the rows below it.
type cellClass int

const (
	classOther cellClass = iota
	classNumber
	classBool
	classLetter   // one capital letter, as a multiple-choice answer is
	classSentence // with final punctuation, or of many words
	classCode     // one word with a digit in it, such as q17 or 2024-01-02
	classCount
)

// commonColumnNames are words that mark a row as a header, alone or as part of a short name.
var commonColumnNames = strings.Fields(`id item question prompt input output answer target response label score model arm
	name text category subject task date timestamp group condition verdict`)

// checkHeader rejects a file whose first row, rows[0], is evidently data. Columns or Skip overrides the check.
func (o *Options) checkHeader(rows [][]string) error {
	if len(o.Columns) > 0 || o.Skip != nil || !isHeaderless(rows) {
		return nil
	}
	return fmt.Errorf("got %.60q as the header, which resembles the rows below it; pass columns = […] if there is no header, or skip = N, the number of lines above it, if it is one", strings.Join(rows[0], ", "))
}

// isHeaderless reports whether rows[0] resembles the following rows more than it resembles column names.
// Each cellClass that rows[0] shares with its columns adds to dataWeight only once, so that a header of years or of
// survey questions is not sufficient. A common column name, or a word above numbers, adds to headerWeight.
func isHeaderless(rows [][]string) bool {
	if len(rows) < 2 {
		return false
	}
	rows = rows[:min(len(rows), sampleRows)]
	var dataWeights [classCount]int
	var numbers []float64
	headerWeight := 0
	for k, name := range rows[0] {
		name = strings.TrimSpace(name)
		cells := getColumn(rows[1:], k)
		if len(cells) == 0 {
			continue
		}
		class := classifyCell(name)
		switch {
		case name == "" && k == 0, class != classSentence && isCommonColumnName(name):
			headerWeight += 3
		case class == classSentence && 2*countMatches(cells, isPhrase) >= len(cells):
			dataWeights[class] = 2
		case class == classNumber && hasOnlyClass(cells, class):
			n := scanDecimal([]byte(name))
			numbers = append(numbers, float64(n.intValue)+n.floatValue)
		case class == classCode && countMatches(cells, func(cell string) bool { return maskDigits(cell) == maskDigits(name) }) == len(cells):
			dataWeights[class] = 2
		case (class == classLetter || class == classBool) && hasOnlyClass(cells, class):
			dataWeights[class] = 2
		case name != "" && class != classNumber && (hasOnlyClass(cells, classNumber) || hasOnlyClass(cells, classBool)):
			headerWeight += 2
		case slices.Contains(cells, name):
			dataWeights[classOther] = 1
		}
	}
	// Ascending numbers are likely to be the names of a pivot table's columns.
	dataWeights[classNumber] = min(len(numbers), 1)
	if !slices.IsSorted(numbers) && !slices.IsSortedFunc(numbers, compareDescending) || len(numbers) == len(rows[0]) && numbers[0] != 0 {
		dataWeights[classNumber] = 2
	}
	dataWeight := 0
	for _, weight := range dataWeights {
		dataWeight += weight
	}
	return dataWeight >= 2 && dataWeight > headerWeight
}

func compareDescending(a, b float64) int { return cmp.Compare(b, a) }

// getColumn returns the cells at index k that are not blank.
func getColumn(rows [][]string, k int) (cells []string) {
	for _, row := range rows {
		if k < len(row) && strings.TrimSpace(row[k]) != "" {
			cells = append(cells, strings.TrimSpace(row[k]))
		}
	}
	return cells
}

func classifyCell(cell string) cellClass {
	last, _ := utf8.DecodeLastRuneInString(cell)
	wordCount := countWords(cell)
	switch traits, _ := parseKeyword([]byte(cell)); {
	case isNumber(cell):
		return classNumber
	case traits == traitBool:
		return classBool
	case len(cell) == 1 && unicode.IsUpper(last):
		return classLetter
	case wordCount >= 6 || wordCount >= 3 && strings.ContainsRune(".?!:=。？", last):
		return classSentence
	case wordCount <= 1 && strings.ContainsAny(cell, "0123456789"):
		return classCode
	}
	return classOther
}

// countWords counts up to six words, and each Han character as half of one.
func countWords(cell string) int {
	halfWordCount, previous := 0, ' '
	for _, r := range cell {
		if r > unicode.MaxASCII && unicode.Is(unicode.Han, r) {
			halfWordCount++
		} else if unicode.IsSpace(previous) && !unicode.IsSpace(r) {
			halfWordCount += 2
		}
		previous = r
		if halfWordCount >= 12 {
			break
		}
	}
	return halfWordCount / 2
}

func isPhrase(cell string) bool { return countWords(cell) >= 3 }

func isCommonColumnName(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(" _.", r) })
	return len(words) <= 2 && slices.ContainsFunc(words, func(word string) bool { return slices.Contains(commonColumnNames, word) })
}

func hasOnlyClass(cells []string, class cellClass) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return classifyCell(cell) != class })
}

func countMatches(cells []string, matches func(string) bool) (count int) {
	for _, cell := range cells {
		if matches(cell) {
			count++
		}
	}
	return count
}

// maskDigits replaces each run of digits with one 0.
func maskDigits(cell string) string {
	masked := []byte(cell)
	for i, c := range masked {
		if c-'0' <= 9 {
			masked[i] = '0'
		}
	}
	return string(slices.CompactFunc(masked, func(a, b byte) bool { return a == '0' && b == '0' }))
}
