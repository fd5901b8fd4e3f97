// Package harness runs real oribid processes on loopback, for tests and
// benchmarks. It is not API.
package harness

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Build compiles the daemon into dir, and returns its path. The working
// directory must be in the module.
func Build(ctx context.Context, dir string) (string, error) {
	return BuildCommand(ctx, "node", filepath.Join(dir, "oribid"))
}

// BuildCommand compiles a directory of cmd to the given path, and returns that.
func BuildCommand(ctx context.Context, name, binary string) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/oribi-db/oribi/cmd/"+name).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building cmd/%s: %w\n%s", name, err, out)
	}
	return binary, nil
}

// Process is a running daemon.
type Process struct {
	Name string `json:"node"`
	// Address is for clients.
	Address        string `json:"address"`
	GossipAddress  string `json:"gossip"`
	WebAddress     string `json:"web"`
	HS2Address     string `json:"hs2"`
	HS2HTTPAddress string `json:"hs2_http"`

	cmd    *exec.Cmd
	exited chan struct{}
	mu     sync.Mutex
	log    strings.Builder
}

// Start runs a daemon on free ports, and waits until it takes statements.
func Start(ctx context.Context, binary string, args ...string) (*Process, error) {
	args = append([]string{"--port=0", "--gossip-port=0", "--web-port=0", "--hs2-port=0", "--hs2-http-port=0", "--log-format=json"}, args...)
	p := &Process{cmd: exec.Command(binary, args...), exited: make(chan struct{})}
	stderr, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	ready := make(chan []byte, 1)
	go func() {
		defer close(p.exited)
		for lines := bufio.NewReader(stderr); ; {
			line, err := lines.ReadString('\n')
			p.mu.Lock()
			p.log.WriteString(line)
			p.mu.Unlock()
			if err != nil {
				_ = p.cmd.Wait() // ProcessState has the outcome
				return
			}
			if strings.Contains(line, `"msg":"ready"`) {
				ready <- []byte(line)
			}
		}
	}()
	select {
	case line := <-ready:
		return p, json.Unmarshal(line, p)
	case <-p.exited:
		return nil, fmt.Errorf("oribid ended with %s:\n%s", p.cmd.ProcessState, p.Log())
	case <-ctx.Done():
		p.Kill()
		return nil, fmt.Errorf("oribid did not start: %w\n%s", ctx.Err(), p.Log())
	}
}

// Log returns what the process has written to standard error.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, such as SIGSTOP, and does not wait.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Kill ends the process as a crash would, and waits for that.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop asks the process to end, waits, and reports an exit that is not clean.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	p.Signal(syscall.SIGCONT)
	return p.Wait()
}

// Wait waits for the process to end, and reports an exit that is not clean.
func (p *Process) Wait() error {
	<-p.exited
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("%s ended with %s:\n%s", p.Name, p.cmd.ProcessState, p.Log())
	}
	return nil
}
