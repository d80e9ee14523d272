package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// stopTimeout is how long the driver has between SIGTERM and SIGKILL. Gardener gives the whole pod 5 s.
const stopTimeout = 4 * time.Second

// Start runs the driver with one end of a socket pair as its descriptor 3, and returns when it answers there.
//
// The pair has no address, so no other process can reach the driver and no directory needs to be writable. Whenever the
// bridge exits, even by a crash, its socket closes, and the driver then stops too.
func Start(ctx context.Context, command, environment []string, log io.Writer) (*Link, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, fmt.Errorf("cannot start the driver: %w", err)
	}
	output := &startupLog{out: log}
	lifetime, terminate := context.WithCancel(context.Background())
	process := exec.CommandContext(lifetime, command[0], command[1:]...)
	process.Env = append(os.Environ(), environment...)
	process.Stdout, process.Stderr = output, output
	process.ExtraFiles = []*os.File{theirs}
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.WaitDelay = stopTimeout

	conn, err := newConn("passthrough:///driver", dialOnce(ours), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err == nil {
		err = process.Start()
	}
	_ = theirs.Close()
	if err != nil {
		terminate()
		_ = ours.Close()
		return nil, fmt.Errorf("cannot start the driver: %w", err)
	}

	alive, markGone := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		_ = process.Wait() // ProcessState says more, and even an exit with status 0 is a failure here.
		ended <- fmt.Errorf("the driver ended (%s)", process.ProcessState)
		markGone()
	}()
	link := &Link{Conn: conn, Ended: ended, stop: func() {
		terminate()
		<-alive.Done()
	}}

	starting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	context.AfterFunc(alive, giveUp)
	if err := link.awaitDriver(starting); err != nil {
		if alive.Err() != nil {
			err = <-ended
		}
		link.Close()
		return nil, fmt.Errorf("cannot start the driver: %w", output.explain(err))
	}
	output.release()
	return link, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	// No other child process may inherit either socket, or the driver would not notice when the bridge closes its end.
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file := os.NewFile(uintptr(ends[0]), "bridge")
	defer file.Close()
	ours, err = net.FileConn(file)
	return ours, os.NewFile(uintptr(ends[1]), "driver"), err
}

func dialOnce(conn net.Conn) grpc.DialOption {
	var used atomic.Bool
	return grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
		if used.Swap(true) {
			return nil, errors.New("the driver has ended")
		}
		return conn, nil
	})
}
