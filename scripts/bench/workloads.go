//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// workload is one task that evalsh and its peers each perform.
type workload struct {
	name        string
	inputs      []input
	serverFlags []string // the mock server's flags, or nil if it is not needed
	evalsh      toolCommand
	peers       []toolCommand
	timer       timerFunc // timeProcess, if nil
	check       checkFunc

	requiredRatio, goalRatio float64 // speedup over the fastest peer
	maxMiB                   float64
}

// benchDirectory is the directory of this command's plans and peers.
const benchDirectory = "scripts/bench"

var tableTools = []string{"Polars", "DuckDB"}

func (b *bench) listWorkloads() []workload {
	large, small := b.newGeneratedInput("traces", b.rowCount), b.newGeneratedInput("traces", 5400)
	return slices.Concat([]workload{
		b.newArmsWorkload(),
		b.newToolsWorkload(),
		b.newFlakyWorkload(),
		b.newStagesWorkload(),
		b.newExecuteWorkload(),
		b.newIngestWorkload("ingest", large, tableTools...),
		b.newIngestWorkload("ingest-tenfold", newTenfoldInput(large)),
		b.newAnalyseWorkload(workload{name: "analyse"}, large, "evalsh", tableTools...),
		b.newAnalyseWorkload(workload{name: "analyse-polars-file", requiredRatio: 2.5, goalRatio: 4, maxMiB: 400}, large, "Polars", tableTools...),
		b.newAnalyseWorkload(workload{name: "analyse-tenfold", maxMiB: 2048}, newTenfoldInput(large), "evalsh"),
		b.newAnalyseWorkload(workload{name: "analyse-5400", requiredRatio: 15, goalRatio: 30}, small, "evalsh", tableTools...),
		b.newBootstrapWorkload(large),
		b.newInspectLogsWorkload(),
		{name: "prompt", evalsh: toolCommand{"evalsh", []string{b.getScratchPath("evalsh")}}, timer: timeUntilPrompt},
	}, b.listVerbWorkloads(large))
}

// newPlanProgram runs directory/plans/name.star with an empty store, so that it is never a replay.
func (b *bench) newPlanProgram(directory, name string, params ...string) toolCommand {
	return toolCommand{"evalsh", append([]string{b.getScratchPath("evalsh"), "run", filepath.Join(directory, "plans", name+".star"),
		"--store", filepath.Join(b.getRunDirectory(), "store"), "--out", filepath.Join(b.getRunDirectory(), "out")}, params...)}
}

// newPeerProgram runs directory/peers/script.py.
func (b *bench) newPeerProgram(tool, directory, script string, args ...string) toolCommand {
	return toolCommand{tool, append([]string{b.python, filepath.Join(directory, "peers", script+".py")}, args...)}
}

func (b *bench) newTablePeer(job, tool string, paths ...string) toolCommand {
	return b.newPeerProgram(tool, b.sharedDirectory, "tables", append([]string{job, strings.ToLower(tool)}, paths...)...)
}

func (b *bench) newArmsWorkload() workload {
	tasks := b.newGeneratedInput("tasks", b.taskCount)
	return workload{
		name: "arms", inputs: []input{tasks}, serverFlags: []string{}, requiredRatio: 50, goalRatio: 100, maxMiB: 100, check: newValidCountCheck(2 * b.taskCount),
		evalsh: b.newPlanProgram(b.sharedDirectory, "arms", "tasks="+tasks.path, "url="+serverURL),
		peers: []toolCommand{
			{"promptfoo", []string{"sh", filepath.Join(b.sharedDirectory, "peers", "arms_promptfoo.sh"), tasks.path, serverURL, b.getRunDirectory(), "64"}},
			b.newInspectProgram(tasks.path, b.getRunDirectory()),
		},
	}
}

func (b *bench) newToolsWorkload() workload {
	tasks := b.newGeneratedInput("tasks", b.taskCount)
	return workload{
		name: "tools", inputs: []input{tasks}, serverFlags: []string{}, requiredRatio: 30, goalRatio: 60,
		evalsh: b.newPlanProgram(b.sharedDirectory, "tools", "tasks="+tasks.path, "url="+serverURL),
		peers:  []toolCommand{b.newPeerProgram("Inspect", b.sharedDirectory, "tools_inspect", tasks.path, serverURL, b.getRunDirectory(), "64")},
		check: func(evalsh timing, _ []timing) (string, error) {
			rows, err := parseEstimates(evalsh)
			if err == nil && (rows[0].Valid != b.taskCount || rows[0].Estimate != 1) {
				err = fmt.Errorf("got %d valid records with a mean score of %v, expected %d with 1", rows[0].Valid, rows[0].Estimate, b.taskCount)
			}
			return fmt.Sprintf("%d tool loops, all correct", b.taskCount), err
		},
	}
}

func (b *bench) newInspectProgram(tasks, logs string) toolCommand {
	return b.newPeerProgram("Inspect", b.sharedDirectory, "arms_inspect", tasks, serverURL, logs, "64")
}

// newFlakyWorkload uses a server with 200 ms latency that rejects over 50 concurrent calls and fails every 20th.
func (b *bench) newFlakyWorkload() workload {
	const calls, minSeconds = 4000, 4000 * 0.2 / 50
	tasks := b.newGeneratedInput("tasks", calls/2)
	return workload{
		name: "flaky", inputs: []input{tasks}, serverFlags: []string{"-latency", "200ms", "-limit", "50", "-flaky", "20"},
		evalsh: b.newPlanProgram(benchDirectory, "flaky", "tasks="+tasks.path, "url="+serverURL),
		check: func(evalsh timing, _ []timing) (string, error) {
			note, err := newValidCountCheck(calls)(evalsh, nil)
			rate := 100 * minSeconds / evalsh.seconds
			return fmt.Sprintf("%s, at %.0f%% of the server's rate; at least 80%%: %s", note, rate, formatTargetStatus(rate >= 80)), err
		},
	}
}

// newStagesWorkload compares 20 small judged studies in one plan with the same calls as one study.
func (b *bench) newStagesWorkload() workload {
	tasks := b.newGeneratedInput("tasks", 200)
	newProgram := func(name, stages string) toolCommand {
		program := b.newPlanProgram(b.sharedDirectory, "stages", "tasks="+tasks.path, "url="+serverURL, "stages="+stages)
		program.name = name
		return program
	}
	return workload{
		name: "stages", inputs: []input{tasks}, serverFlags: []string{"-latency", "300ms", "-sigma", "0.8"}, requiredRatio: 0.77, goalRatio: 1,
		evalsh: newProgram("evalsh", "20"), peers: []toolCommand{newProgram("one study", "1")},
	}
}

func (b *bench) newIngestFactory(tool string) func(source, target string) toolCommand {
	return func(source, target string) toolCommand {
		if tool == "evalsh" {
			return b.newPlanProgram(b.sharedDirectory, "ingest", "source="+source, "target="+target)
		}
		return b.newTablePeer("ingest", tool, source, target)
	}
}

// newParquetInput returns traces as converted by tool. It is not cached, since tool may change.
func (b *bench) newParquetInput(traces input, tool string) input {
	return b.newDerivedInput(b.getScratchPath(tool+"-"+filepath.Base(traces.path)+".parquet"), traces, b.newIngestFactory(tool))
}

func (b *bench) newIngestWorkload(name string, traces input, tools ...string) workload {
	target := func(tool string) string { return b.newParquetInput(traces, tool).path }
	w := workload{
		name: name, inputs: []input{traces}, requiredRatio: 1.25, goalRatio: 2, maxMiB: 400, check: newFileSizeCheck(target),
		evalsh: b.newIngestFactory("evalsh")(traces.path, target("evalsh")),
	}
	for _, tool := range tools {
		w.peers = append(w.peers, b.newIngestFactory(tool)(traces.path, target(tool)))
	}
	return w
}

// newAnalyseWorkload completes w. evalsh reads the file from writer, and each of tools reads the file that it wrote.
func (b *bench) newAnalyseWorkload(w workload, traces input, writer string, tools ...string) workload {
	file := b.newParquetInput(traces, writer)
	w.inputs, w.evalsh, w.check = []input{file}, b.newPlanProgram(b.sharedDirectory, "analyse", "source="+file.path), compareIntervals
	for _, tool := range tools {
		file := b.newParquetInput(traces, tool)
		w.inputs, w.peers = append(w.inputs, file), append(w.peers, b.newTablePeer("analyse", tool, file.path))
	}
	return w
}

func (b *bench) newBootstrapWorkload(traces input) workload {
	file := b.newParquetInput(traces, "evalsh")
	return workload{
		name: "bootstrap", inputs: []input{file}, requiredRatio: 10, goalRatio: 20,
		evalsh: b.newPlanProgram(b.sharedDirectory, "bootstrap", "source="+file.path), peers: []toolCommand{b.newTablePeer("bootstrap", "NumPy", file.path)},
	}
}

func (b *bench) newInspectLogsWorkload() workload {
	logs := b.newDerivedInput(filepath.Join(b.dataDirectory, "inspect-"+strconv.Itoa(b.sampleCount)), b.newGeneratedInput("tasks", b.sampleCount/2), b.newInspectProgram)
	return workload{
		name: "inspect-logs", inputs: []input{logs}, serverFlags: []string{}, requiredRatio: 10, check: compareNumbers,
		evalsh: b.newPlanProgram(benchDirectory, "inspect_logs", "logs="+logs.path), peers: []toolCommand{b.newPeerProgram("samples_df", benchDirectory, "inspect_logs", logs.path)},
	}
}

// listVerbWorkloads returns a workload per table verb. Start-up and loading are excluded, since they favor evalsh.
func (b *bench) listVerbWorkloads(traces input) (all []workload) {
	file := b.newParquetInput(traces, "Polars")
	csv := func(kind string) input {
		return b.newDerivedInput(traces.path+"."+kind+".csv", file, func(source, target string) toolCommand {
			return b.newPeerProgram("Polars", benchDirectory, "csv_inputs", kind, source, target)
		})
	}
	add := func(source input, names ...string) {
		for _, name := range names {
			all = append(all, workload{
				name: "verb-" + name, inputs: []input{source}, timer: timeBetweenLines, requiredRatio: 0.8, goalRatio: 2, check: compareNumbers,
				evalsh: b.newPlanProgram(benchDirectory, "verbs", "verb="+name, "source="+source.path),
				peers:  []toolCommand{b.newPeerProgram("Polars", benchDirectory, "verbs", name, source.path)},
			})
		}
	}
	add(csv("short"), "where", "group-mean", "group-many", "group-max", "group-median", "distinct", "sort-number", "sort-texts", "sort-unique",
		"join-small", "join-unique", "pivot", "unpivot", "sample", "lambda", "read-csv")
	add(csv("long"), "read-csv-long")
	add(file, "regex")
	return all
}
