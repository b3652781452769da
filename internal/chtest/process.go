package chtest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/arrowhouse-go/arrowhouse/internal/libchdb/libpath"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = time.Minute

	// Files in the scratch folder, which is the server's working directory.
	configFile = "server.xml"
	dataDir    = "data"
	startFile  = "start.sql"
	portsFile  = "ports.tsv"

	startSQL = `SYSTEM START LISTEN TCP;
SYSTEM START LISTEN HTTP;
SELECT getServerPort('tcp_port'), getServerPort('http_port') INTO OUTFILE '` + portsFile + `' FORMAT TSV;
`
)

// ports are a server's port numbers; "0" asks for a free one.
type ports struct{ native, http string }

// process is the parent's view of one run of a server.
type process struct {
	cmd      *exec.Cmd
	lifeline *os.File     // the child exits when this closes
	output   bytes.Buffer // complete once exited is closed
	exited   chan struct{}
}

// startProcess starts a server and returns once it listens.
func startProcess(dir *scratchDir, timeZone string, want ports) (*process, ports, error) {
	portsPath := filepath.Join(dir.path, portsFile)
	if err := errors.Join(
		os.RemoveAll(portsPath),
		// The query log does not start where an earlier run has left its table.
		os.RemoveAll(filepath.Join(dir.path, dataDir, "data", "system")),
		os.WriteFile(filepath.Join(dir.path, startFile), []byte(startSQL), 0o600),
	); err != nil {
		return nil, ports{}, err
	}
	p, err := spawn(dir, timeZone,
		"--config-file="+filepath.Join(dir.path, configFile),
		"--path="+filepath.Join(dir.path, dataDir),
		"--listen_host="+loopback,
		"--tcp_port="+want.native,
		"--http_port="+want.http,
		// clickhouse-local ends after its last file of queries. The lifeline is one that never ends.
		"--queries-file", startFile, fmt.Sprintf("/dev/fd/%d", lifelineFD),
	)
	if err != nil {
		return nil, ports{}, err
	}
	got, err := p.awaitPorts(portsPath)
	if err != nil {
		p.kill()
		return nil, ports{}, err
	}
	return p, got, nil
}

func spawn(dir *scratchDir, timeZone string, args ...string) (*process, error) {
	lib, err := library()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	childEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()

	p := &process{cmd: exec.Command(self, args...), lifeline: lifeline, exited: make(chan struct{})}
	p.cmd.Dir = dir.path
	// clickhouse-local ignores <timezone> in its configuration, hence TZ.
	p.cmd.Env = append(os.Environ(), childVar+"=1", libpath.EnvVar+"="+lib, "TMPDIR="+dir.path, "TZ="+timeZone)
	// Stdin stays the null device, because the engine reads it as the data of an INSERT.
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	// The child holds the lease so that its folder is not removed while it still writes there.
	p.cmd.ExtraFiles = []*os.File{childEnd, dir.lease}
	if err := p.cmd.Start(); err != nil {
		_ = lifeline.Close()
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // exitError reports the status
		close(p.exited)
	}()
	return p, nil
}

func (p *process) awaitPorts(path string) (ports, error) {
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if text, err := os.ReadFile(path); err == nil && bytes.HasSuffix(text, []byte("\n")) {
			native, http, _ := strings.Cut(strings.TrimSpace(string(text)), "\t")
			return ports{native: native, http: http}, nil
		}
		if err := p.exitError(); err != nil {
			return ports{}, err
		}
	}
	return ports{}, fmt.Errorf("the server did not listen within %v", startTimeout)
}

// exitError is nil while the process runs.
func (p *process) exitError() error {
	select {
	case <-p.exited:
		return fmt.Errorf("the server ended (%v):\n%.4000s", p.cmd.ProcessState, &p.output)
	default:
		return nil
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
	_ = p.lifeline.Close()
}
