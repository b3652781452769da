// Command bench times arrowhouse beside its peers, in alternating rounds on one
// server, and prints the ratios.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/arrowhouse-go/arrowhouse/internal/chtest"
)

var (
	only    = flag.String("run", "", "time only the cases that match this expression")
	rounds  = flag.Int("rounds", 9, "the fewest timed rounds for each contender")
	least   = flag.Duration("time", 3*time.Second, "the least time for the rounds of one case")
	scale   = flag.Float64("scale", 1, "multiplies the number of rows")
	profile = flag.String("cpuprofile", "", "profile arrowhouse alone, into this file")
	oldGo   = flag.String("oldgo", "go1.26.8", "the toolchain for the case without RowsColumnScanner; empty skips it")
	nested  = flag.Bool("nested", false, "print rows only, for a run inside another")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	server, err := chtest.Start()
	if err != nil {
		return err
	}
	defer server.Stop()
	lab := newLab(server, *scale)
	defer lab.closePools()

	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if pattern.MatchString("Slow consumer") {
		if err := lab.reportMemory(os.Stdout); err != nil {
			return err
		}
		lab.closePools()
	}
	if !*nested {
		fmt.Printf("%s, %s/%s, %d cores\n\n%s", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), header)
	}
	for _, c := range lab.cases() {
		if !pattern.MatchString(c.name) {
			continue
		}
		if *nested {
			c.name, c.goal = c.name+", "+runtime.Version(), 1.5
		}
		if err := c.report(os.Stdout); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		lab.closePools()
	}
	if *only != "" || *oldGo == "" || strings.HasPrefix(runtime.Version(), *oldGo) {
		return nil
	}
	older := exec.Command("go", "run", ".", "-nested", `-run=^Scan mixed \(`, fmt.Sprint("-rounds=", *rounds), fmt.Sprint("-scale=", *scale))
	older.Env, older.Stdout, older.Stderr = append(os.Environ(), "GOTOOLCHAIN="+*oldGo, "GOROOT="), os.Stdout, os.Stderr
	return older.Run()
}
