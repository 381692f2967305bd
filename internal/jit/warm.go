package jit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/gpuwhy/gpuwhy/internal/probe"
	"github.com/gpuwhy/gpuwhy/internal/report"
	"github.com/gpuwhy/gpuwhy/internal/worker"
)

// Warmer compiles tasks into a cache.
type Warmer struct {
	Dir   string
	Limit int64
	Jobs  int
	// Memory is how much the compilations may hold together.
	Memory int64
	// Parallel lets all jobs share one worker, and so one context. Otherwise each has its own.
	Parallel bool
	// Patience is the deadline for starting the driver. ModuleDeadline, if set, replaces the one reckoned from a module's size.
	Patience, ModuleDeadline time.Duration
	Progress                 *Progress
}

// Outcome is what came of warming.
type Outcome struct {
	Compiled        []*Task
	Failures        []report.ModuleFailure
	Summed, Longest time.Duration
}

// attempt is a task in the queue. Alone means that it was under way when a shared worker crashed.
type attempt struct {
	*Task
	alone bool
}

// round is one pass of some jobs over the queue.
type round struct {
	Warmer
	memory *semaphore.Weighted
	shared lane

	mu       sync.Mutex
	queue    []attempt
	outcome  *Outcome
	obstacle error
}

// Warm goes on past modules that fail. It returns an error, beside what was done, if it is interrupted or the GPU cannot be used.
func (w Warmer) Warm(ctx context.Context, tasks []*Task) (Outcome, error) {
	var outcome Outcome
	var queue []attempt
	for _, task := range tasks {
		queue = append(queue, attempt{Task: task})
	}
	// A job that finds no room on the GPU, or finds it taken, hands its task back and retires. Later rounds have fewer jobs.
	var obstacles error
	for jobs := w.Jobs; len(queue) > 0; {
		r := &round{Warmer: w, memory: semaphore.NewWeighted(w.Memory), queue: queue, outcome: &outcome}
		r.Jobs = jobs
		var running sync.WaitGroup
		for range min(jobs, len(queue)) {
			running.Go(func() { r.work(ctx) })
		}
		running.Wait()
		r.shared.stop()
		switch {
		case ctx.Err() != nil:
			return outcome, ctx.Err()
		case len(r.queue) < len(queue):
			jobs = (jobs + 1) / 2
		case jobs > 1:
			jobs = 1
		default: // not even one job can use this kind of GPU; other kinds go on
			lost := r.queue[0].GPU.Arch
			r.queue = slices.DeleteFunc(r.queue, func(a attempt) bool { return a.GPU.Arch == lost })
			jobs, obstacles = w.Jobs, errors.Join(obstacles, r.obstacle)
		}
		queue = r.queue
	}
	return outcome, obstacles
}

func (r *round) work(ctx context.Context) {
	var own lane
	defer own.stop()
	for {
		next, ok := r.take()
		if !ok {
			return
		}
		need := min(memoryPerCompilation+next.Estimate.PTXBytes*memoryPerPTXByte, r.Memory)
		if r.memory.Acquire(ctx, need) != nil {
			return
		}
		on := &own
		if r.Parallel && r.Jobs > 1 && !next.alone {
			own.stop()
			on = &r.shared
		}
		r.Progress.start(next.Task)
		result, err := r.compile(ctx, on, next.Task)
		r.memory.Release(need)
		if ctx.Err() != nil || !r.settle(next, result, err, on == &own) {
			return
		}
	}
}

func (r *round) take() (attempt, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) == 0 {
		return attempt{}, false
	}
	next := r.queue[0]
	r.queue = r.queue[1:]
	return next, true
}

// unusableError means that no compilation was begun.
type unusableError struct{ error }

func (r *round) compile(ctx context.Context, on *lane, task *Task) (probe.Compilation, error) {
	driver, device, err := on.open(ctx, r.Warmer, task.GPU)
	if err != nil {
		return probe.Compilation{}, unusableError{err}
	}
	job := task.job
	job.Device = device
	// Far more than the slowest seen, as a busy machine must not turn a long module into a hang.
	generous := 2*time.Minute + time.Duration(10*task.Estimate.SecondsHigh*float64(time.Second))
	return driver.Compile(ctx, job, cmp.Or(r.ModuleDeadline, generous))
}

// settle records an attempt or queues it again, and says whether the job goes on.
func (r *round) settle(a attempt, result probe.Compilation, err error, wasAlone bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	crash, crashed := errors.AsType[*worker.CrashError](err)
	unusable, isUnusable := errors.AsType[unusableError](err)
	if result.OutOfMemory && r.Jobs > 1 {
		unusable, isUnusable = unusableError{errors.New(result.Failure)}, true
	}
	_, hung := errors.AsType[*worker.HangError](err)
	if isUnusable || (crashed || hung) && !wasAlone {
		// Any of the modules under way may have crashed or blocked the shared worker, so each is tried again on its own.
		a.alone = a.alone || hung || crashed && !crash.Stopped
		r.queue = slices.Insert(r.queue, 0, a)
		r.Progress.abandon(a.Task)
		if isUnusable {
			r.obstacle = fmt.Errorf("the %s cannot be used: %w", a.GPU.Label(), unusable.error)
		}
		return !isUnusable
	}
	r.Progress.finish(a.Task)
	failure := report.ModuleFailure{Path: a.Path, Offset: a.job.Offset, GPU: a.GPU.Arch, Reason: result.Failure, Log: result.Log}
	if err != nil {
		failure.Reason = err.Error()
	}
	if crashed {
		// What follows the first blank line is the Go runtime's trace of our own worker.
		failure.Log, _, _ = strings.Cut(crash.Output, "\n\n")
	}
	if failure.Reason != "" {
		failure.Log = strings.TrimSpace(failure.Log)
		r.outcome.Failures = append(r.outcome.Failures, failure)
		return true
	}
	r.outcome.Compiled = append(r.outcome.Compiled, a.Task)
	r.outcome.Summed += result.Took
	r.outcome.Longest = max(r.outcome.Longest, result.Took)
	return true
}
