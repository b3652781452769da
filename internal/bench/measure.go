package main

import (
	"fmt"
	"io"
	"math"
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

func (c contest) report(w io.Writer) error {
	ours, theirs, err := c.prepare()
	if err != nil {
		return err
	}
	if *profile != "" {
		theirs = ours
	}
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
	pairs, err := alternate(contenders)
	if err != nil {
		return err
	}

	// A ratio is taken within each pair, because the machine's speed drifts between them.
	ratio := median(pairs, func(p pair) float64 { return p[1].wall / p[0].wall })
	cpu := median(pairs, func(p pair) float64 { return p[0].cpu / p[1].cpu })
	wall := func(i int) string { return span(median(pairs, func(p pair) float64 { return p[i].wall })) }
	allocations := func(i int) string { return count(median(pairs, func(p pair) float64 { return p[i].allocations })) }
	goal := fmt.Sprintf("%.3gx", c.goal)
	if c.goal == 0 {
		goal = ""
	} else if math.Round(100*ratio) < math.Round(100*c.goal) {
		goal += " missed"
	}
	costs := fmt.Sprintf("%.2f | %s / %s | %d / %d", cpu, allocations(0), allocations(1), peaks[0]>>20, peaks[1]>>20)
	if c.peer == chdbGo { // whose process is not measured
		costs = fmt.Sprintf("| %s / | %d /", allocations(0), peaks[0]>>20)
	}
	_, err = fmt.Fprintf(w, "| %s | %s | %s | %s | %.2fx | %s | %s |\n", c.name, c.peer, wall(0), wall(1), ratio, goal, costs)
	return err
}

// pair is a round of ours and the peer's round next to it.
type pair [2]sample

func alternate(contenders [2]work) (pairs []pair, err error) {
	for start := time.Now(); len(pairs) < *rounds || time.Since(start) < *least; {
		var p pair
		for turn := range contenders {
			i := (turn + len(pairs)) % 2 // each goes first in turn
			if p[i], err = measure(contenders[i]); err != nil {
				return nil, err
			}
		}
		pairs = append(pairs, p)
	}
	return pairs, nil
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

func median(pairs []pair, of func(pair) float64) float64 {
	values := make([]float64, len(pairs))
	for i, p := range pairs {
		values[i] = of(p)
	}
	slices.Sort(values)
	return values[len(values)/2]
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
