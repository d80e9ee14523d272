package link

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// TestMain lets the test binary play the driver.
func TestMain(m *testing.M) {
	if role := os.Getenv("DRIVER_ROLE"); role != "" {
		playDriver(role)
	}
	os.Exit(m.Run())
}

func playDriver(role string) {
	if role == "deaf" {
		signal.Ignore(syscall.SIGTERM)
	}
	fmt.Fprintln(os.Stderr, os.Getpid())
	server, states := grpc.NewServer(), health.NewServer()
	if role != "stranger" {
		states.SetServingStatus("mcm.driver.v1.DriverService", healthpb.HealthCheckResponse_SERVING)
	}
	healthpb.RegisterHealthServer(server, states)
	conn, err := net.FileConn(os.NewFile(3, "bridge"))
	if err != nil {
		panic(err)
	}
	listener := make(inherited, 1)
	listener <- conn
	panic(server.Serve(listener))
}

type inherited chan net.Conn

func (l inherited) Accept() (net.Conn, error) { return <-l, nil }
func (inherited) Close() error                { return nil }
func (inherited) Addr() net.Addr              { return &net.UnixAddr{} }

// pidLog takes the one line that playDriver writes.
type pidLog chan int

func (l pidLog) Write(line []byte) (int, error) {
	var pid int
	_, err := fmt.Sscan(string(line), &pid)
	l <- pid
	return len(line), err
}

func startDriver(t *testing.T, role string) (*Link, int) {
	t.Helper()
	log := make(pidLog, 1)
	link, err := Start(t.Context(), os.Args[:1], []string{"DRIVER_ROLE=" + role}, log)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	return link, <-log
}

func TestCloseEndsTheDriverEvenIfItIgnoresTheSignal(t *testing.T) {
	for role, want := range map[string]string{"driver": "terminated", "deaf": "killed"} {
		link, _ := startDriver(t, role)
		if err := link.Check(t.Context()); err != nil {
			t.Errorf("%s: %v", role, err)
		}
		link.Close()
		if err := <-link.Ended; !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", role, err)
		}
	}
}

func TestAKilledDriverIsReported(t *testing.T) {
	link, pid := startDriver(t, "driver")
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if err := <-link.Ended; err.Error() != "the driver ended (signal: killed)" {
		t.Error(err)
	}
	if link.Check(t.Context()) == nil {
		t.Error("a dead driver is healthy")
	}
}

func TestAFailureToStartIsOneLine(t *testing.T) {
	shell := func(script string) []string { return []string{"sh", "-c", script} }
	for want, command := range map[string][]string{
		`exec: "no-such-node": executable file not found in $PATH`: {"no-such-node"},
		"the driver ended (exit status 0)":                         shell("true"),
		"the driver ended (exit status 2): bad level":              shell("echo 'error: bad level' >&2; echo see --help; exit 2"),
		"the driver ended (exit status 1): SyntaxError: x":         shell(`printf 'a.js:1\n^\nSyntaxError: x\n  at y\n'; exit 1`),
		"the driver ended (exit status 9): last words":             shell("echo first; echo last words; exit 9"),
	} {
		var log bytes.Buffer
		_, err := Start(t.Context(), command, nil, &log)
		if err == nil || err.Error() != "cannot start the driver: "+want || log.Len() > 0 {
			t.Errorf("got %v after %q, want %q", err, log.String(), want)
		}
	}
}

func TestAnotherGRPCServerIsNoDriver(t *testing.T) {
	_, err := Start(t.Context(), os.Args[:1], []string{"DRIVER_ROLE=stranger"}, &bytes.Buffer{})
	if err == nil || !strings.Contains(err.Error(), "unknown service") {
		t.Error(err)
	}
}

func TestASignalEndsTheWaitForASilentDriver(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Start(ctx, []string{"sleep", "600"}, nil, &bytes.Buffer{}); err == nil || !strings.Contains(err.Error(), "canceled") {
		t.Error(err)
	}
}
