//go:build linux

package main

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
)

const tableHeader = `| workload | evalsh | peers | times as fast | required | goal | notes |
|---|---|---|---|---|---|---|
`

// measureWorkload times a workload, and compares evalsh with the fastest peer.
func (b *bench) measureWorkload(w workload) (string, error) {
	if w.serverFlags != nil {
		stop, err := b.startServer(w.serverFlags)
		if err != nil {
			return "", err
		}
		defer stop()
	}
	if err := b.createInputs(w.inputs); err != nil {
		return "", err
	}
	if w.timer == nil {
		w.timer = timeProcess
	}
	timings, err := b.measureMedians(append([]toolCommand{w.evalsh}, w.peers...), w.timer)
	if err != nil {
		return "", err
	}
	evalsh, peers, note := timings[0], timings[1:], ""
	if w.check != nil {
		if note, err = w.check(evalsh, peers); err != nil {
			return "", err
		}
	}
	var peerTimings []string
	for _, p := range peers {
		peerTimings = append(peerTimings, p.name+" "+p.String())
	}
	var ratio, required, goal string
	if len(peers) > 0 {
		times := slices.MinFunc(peers, compareSeconds).seconds / evalsh.seconds
		ratio, required, goal = fmt.Sprintf("%.2f×", times), formatTarget(times, w.requiredRatio), formatTarget(times, w.goalRatio)
	}
	if w.maxMiB > 0 {
		required = strings.TrimPrefix(fmt.Sprintf("%s; under %.0f MiB: %s", required, w.maxMiB, formatTargetStatus(evalsh.peakMiB < w.maxMiB)), "; ")
	}
	return "| " + strings.Join([]string{w.name, evalsh.String(), strings.Join(peerTimings, "; "), ratio, required, goal, note}, " | ") + " |\n", nil
}

func (t timing) String() string { return fmt.Sprintf("%.3g s, %.0f MiB", t.seconds, t.peakMiB) }

func formatTarget(ratio, target float64) string {
	if target == 0 {
		return ""
	}
	return fmt.Sprintf("%g×: %s", target, formatTargetStatus(ratio >= target))
}

func formatTargetStatus(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

// The mock server can have a fixed port, since nothing else is in the network namespace.
const (
	serverPort = "8080"
	serverURL  = "http://127.0.0.1:" + serverPort + "/v1"
)

// startServer starts the mock model server, and waits until it listens.
func (b *bench) startServer(flags []string) (stop func(), err error) {
	cmd := b.newCommand(append([]string{b.getScratchPath("mockllm"), "-port", serverPort}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		return nil, fmt.Errorf("mockllm did not start: %w", cmd.Wait())
	}
	return func() {
		_ = cmd.Process.Kill() // the process may already have exited
		_ = cmd.Wait()
	}, nil
}
