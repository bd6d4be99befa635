//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
)

// checkFunc returns an error if the output of evalsh is wrong, and otherwise the text of the notes column.
type checkFunc func(evalsh timing, peers []timing) (string, error)

// estimate is a row that a plan prints.
type estimate struct {
	Claim, Model        string
	N, Attempted, Valid int
	Estimate, Low, High float64
}

func parseEstimates(t timing) (rows []estimate, err error) {
	if err := json.Unmarshal(t.output, &rows); err != nil || len(rows) == 0 {
		return nil, fmt.Errorf("evalsh printed %.200q, expected a list of estimates", t.output)
	}
	return rows, nil
}

// compareIntervals compares each interval with those of the peers, which print six decimals.
func compareIntervals(evalsh timing, peers []timing) (string, error) {
	rows, err := parseEstimates(evalsh)
	if err != nil || len(peers) == 0 {
		return "", err
	}
	cells := map[[2]string]estimate{}
	for _, row := range rows {
		cells[[2]string{row.Claim, row.Model}] = row
	}
	for _, p := range peers {
		lines := strings.Split(strings.TrimSpace(string(p.output)), "\n")
		if len(lines) != len(rows) {
			return "", fmt.Errorf("interval count: got %d from evalsh, expected %d from %s", len(rows), len(lines), p.name)
		}
		for _, line := range lines {
			var expected estimate
			_, err := fmt.Sscan(line, &expected.Claim, &expected.Model, &expected.N, &expected.Estimate, &expected.Low, &expected.High)
			got := cells[[2]string{expected.Claim, expected.Model}]
			maxDifference := max(math.Abs(got.Estimate-expected.Estimate), math.Abs(got.Low-expected.Low), math.Abs(got.High-expected.High))
			if err != nil || got.N != expected.N || !(maxDifference <= 1e-6) {
				return "", fmt.Errorf("estimate: got %+v from evalsh, expected %s from %s", got, line, p.name)
			}
		}
	}
	return fmt.Sprintf("all %d intervals agree", len(rows)), nil
}

// compareNumbers compares the line of numbers that each program printed.
func compareNumbers(evalsh timing, peers []timing) (string, error) {
	got := bytes.Fields(evalsh.output)
	for _, p := range peers {
		expected := bytes.Fields(p.output)
		isEqual := len(got) == len(expected)
		for i := 0; isEqual && i < len(got); i++ {
			x, parseErrorX := strconv.ParseFloat(string(got[i]), 64)
			y, parseErrorY := strconv.ParseFloat(string(expected[i]), 64)
			isEqual = parseErrorX == nil && parseErrorY == nil && math.Abs(x-y) <= 1e-9*math.Abs(y)
		}
		if !isEqual {
			return "", fmt.Errorf("output: got %q from evalsh, expected %q from %s", evalsh.output, p.output, p.name)
		}
	}
	return "", nil
}

// newValidCountCheck returns a check that the number of valid records equals calls.
func newValidCountCheck(calls int) checkFunc {
	return func(evalsh timing, _ []timing) (string, error) {
		rows, err := parseEstimates(evalsh)
		if err == nil && rows[0].Valid != calls {
			err = fmt.Errorf("valid calls: got %d, expected %d", rows[0].Valid, calls)
		}
		return fmt.Sprintf("%d calls, all valid", calls), err
	}
}

// newFileSizeCheck returns a check that reports the size of evalsh's file relative to the smallest peer file.
func newFileSizeCheck(getPath func(tool string) string) checkFunc {
	return func(evalsh timing, peers []timing) (string, error) {
		var sizes []float64
		smallest := math.Inf(1)
		for k, t := range append([]timing{evalsh}, peers...) {
			info, err := os.Stat(getPath(t.name))
			if err != nil {
				return "", err
			}
			sizes = append(sizes, float64(info.Size()))
			if k > 0 {
				smallest = min(smallest, sizes[k])
			}
		}
		note := fmt.Sprintf("file %.0f MB", sizes[0]/1e6)
		if excess := 100 * (sizes[0]/smallest - 1); len(peers) > 0 {
			note += fmt.Sprintf(", %+.0f%% on the smallest; at most +15%%: %s", excess, formatTargetStatus(excess <= 15))
		}
		return note, nil
	}
}
