package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"
)

// work does one round, and returns how many rows or calls that was.
type work func() (int, error)

// contest is one row of the report.
type contest struct {
	name string
	// peer names the other contender.
	peer string
	goal float64
	// prepare returns our work and the peer's. It is not timed.
	prepare func() (ours, theirs work, err error)
}

const header = "| Work | Against | Ours | Theirs | Ratio | Goal | CPU | Allocations | Peak MiB |\n|---|---|--:|--:|--:|--:|--:|--:|--:|\n"

// sample is what one round cost for each row or call.
type sample struct{ wall, cpu, allocations float64 }

func (c contest) report(w io.Writer, rounds int, oursAlone bool) error {
	ours, theirs, err := c.prepare()
	if err != nil {
		return err
	}
	if oursAlone {
		theirs = ours
	}
	var samples [2][]sample
	var peaks [2]uint64
	var counts [2]int
	contenders := [2]work{ours, theirs}
	for i, contender := range contenders { // also warms up
		if peaks[i], counts[i], err = peakHeap(contender); err != nil {
			return err
		}
	}
	if counts[0] != counts[1] || counts[0] == 0 {
		return fmt.Errorf("we handled %d rows, and %s %d", counts[0], c.peer, counts[1])
	}
	for round := range 2 * rounds {
		i := (round + round/2) % 2 // each goes first in turn
		s, err := measure(contenders[i])
		if err != nil {
			return err
		}
		samples[i] = append(samples[i], s)
	}

	our, their := median(samples[0]), median(samples[1])
	ratio, goal := their.wall/our.wall, fmt.Sprintf("%.3gx", c.goal)
	if c.goal == 0 {
		goal = ""
	} else if ratio < c.goal {
		goal += " missed"
	}
	_, err = fmt.Fprintf(w, "| %s | %s | %s | %s | %.2fx | %s | %.2f | %s / %s | %d / %d |\n",
		c.name, c.peer, span(our.wall), span(their.wall), ratio, goal, our.cpu/their.cpu,
		count(our.allocations), count(their.allocations), peaks[0]>>20, peaks[1]>>20)
	return err
}

func measure(do work) (sample, error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	cpu, start := cpuTime(), time.Now()
	n, err := do()
	wall := time.Since(start)
	cpu = cpuTime() - cpu
	runtime.ReadMemStats(&after)
	rows := float64(n)
	return sample{float64(wall) / rows, float64(cpu) / rows, float64(after.Mallocs-before.Mallocs) / rows}, err
}

// peakHeap runs an untimed round, and returns how far the heap rose, garbage included.
func peakHeap(do work) (peak uint64, n int, err error) {
	heap := func() uint64 {
		reading := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(reading)
		return reading[0].Value.Uint64()
	}
	runtime.GC()
	runtime.GC() // empties the pools too
	base, done := heap(), make(chan struct{})
	go func() {
		defer close(done)
		n, err = do()
	}()
	for {
		select {
		case <-done:
			return max(peak, heap(), base) - base, n, err
		case <-time.After(time.Millisecond):
			peak = max(peak, heap())
		}
	}
}

func median(samples []sample) sample {
	of := func(field func(sample) float64) float64 {
		values := make([]float64, len(samples))
		for i, s := range samples {
			values[i] = field(s)
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	return sample{
		of(func(s sample) float64 { return s.wall }),
		of(func(s sample) float64 { return s.cpu }),
		of(func(s sample) float64 { return s.allocations }),
	}
}

func span(ns float64) string {
	if ns >= 10_000 {
		return fmt.Sprintf("%.0f µs", ns/1000)
	}
	return fmt.Sprintf("%.0f ns", ns)
}

func count(n float64) string {
	if n >= 10 {
		return fmt.Sprintf("%.0f", n)
	}
	return fmt.Sprintf("%.2f", n)
}
