package runid

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

func TestValid(t *testing.T) {
	for id, want := range map[string]bool{
		"a": true, "AZaz09_.:-": true, strings.Repeat("x", 128): true, strings.Repeat("x", 129): false,
		"": false, "a b": false, "a'": false, `a\`: false, "a/b": false, "é": false, "a\n": false, "a\x00": false,
	} {
		if Valid(id) != want {
			t.Errorf("Valid(%q) = %v", id, !want)
		}
	}
}

func TestMintIsUniqueAcrossGoroutines(t *testing.T) {
	var seen sync.Map
	var minters sync.WaitGroup
	for range 8 {
		minters.Go(func() {
			for range 1000 {
				id := Mint()
				if _, repeated := seen.LoadOrStore(id, true); repeated || !Valid(id) {
					t.Errorf("%q is repeated or invalid", id)
				}
			}
		})
	}
	minters.Wait()
}

func TestMintIsUniqueAcrossProcesses(t *testing.T) {
	const childVar = "ARROWHOUSE_RUNID_CHILD"
	if os.Getenv(childVar) != "" {
		fmt.Println(Mint())
		return
	}
	firstID := func() string {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), childVar+"=1")
		output, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		id, _, _ := strings.Cut(string(output), "\n")
		return id
	}
	if a, b := firstID(), firstID(); a == b {
		t.Errorf("two processes both began with %q", a)
	}
}
