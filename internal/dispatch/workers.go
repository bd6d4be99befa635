package dispatch

import "sync"

// workerPool is a sync.WaitGroup that reuses idle goroutines. A new goroutine for each call would spend several percent
// of a fast run's CPU time on growing its stack.
type workerPool struct {
	pendingTasks sync.WaitGroup
	tasks        chan func() // unbuffered, so a send succeeds only if a worker is idle
}

func newWorkerPool() *workerPool { return &workerPool{tasks: make(chan func())} }

// startTask runs task on an idle worker or a new one, without blocking.
func (p *workerPool) startTask(task func()) {
	p.pendingTasks.Add(1)
	select {
	case p.tasks <- task:
	default:
		go p.runTasks(task)
	}
}

func (p *workerPool) runTasks(task func()) {
	for ; task != nil; task = <-p.tasks {
		task()
		p.pendingTasks.Done()
	}
}

// waitForTasks blocks until every started task has returned.
func (p *workerPool) waitForTasks() { p.pendingTasks.Wait() }

// stopWorkers ends each worker once it is idle. startTask must not be called afterwards.
func (p *workerPool) stopWorkers() { close(p.tasks) }
