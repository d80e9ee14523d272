// Package link connects the bridge to a driver: one that it starts, or one that runs elsewhere.
package link

import (
	"context"
	"fmt"
	"math"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"mcm-driver/bridge/internal/generated/driverv1"
)

const (
	// startTimeout gives a driver that is short of CPU time to load, and ends before Gardener's liveness probe fails.
	startTimeout = 45 * time.Second
	// reconnectDelay matches the pace at which the controller repeats a call that was Unavailable.
	reconnectDelay = 5 * time.Second
)

// Link is a connection to a driver that has answered.
type Link struct {
	Conn *grpc.ClientConn
	// Ended delivers the reason when a driver that the bridge started exits. It never delivers for any other driver.
	Ended <-chan error

	stop func()
}

// Dial connects to a driver that runs elsewhere. It waits for one that is still starting, as in a sibling container.
func Dial(ctx context.Context, target string, security credentials.TransportCredentials) (*Link, error) {
	conn, err := newConn(target, grpc.WithTransportCredentials(security))
	if err != nil {
		return nil, fmt.Errorf("--driver-endpoint: %w", err)
	}
	link := &Link{Conn: conn, stop: func() {}}
	if err := link.awaitDriver(ctx); err != nil {
		link.Close()
		return nil, fmt.Errorf("no driver answers at --driver-endpoint: %s", status.Convert(err).Message())
	}
	return link, nil
}

// Check returns nil if the driver is serving.
func (l *Link) Check(ctx context.Context) error {
	return l.check(ctx)
}

// Close ends the connection, and the driver if the bridge started it.
func (l *Link) Close() {
	l.stop()
	_ = l.Conn.Close()
}

func (l *Link) awaitDriver(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return l.check(ctx, grpc.WaitForReady(true))
}

// check asks for the health of the driver's service by name, so that another gRPC server cannot pass. Such a server
// would answer the driver's calls with Unimplemented, which the controller takes for "no such machine".
func (l *Link) check(ctx context.Context, options ...grpc.CallOption) error {
	request := &health.HealthCheckRequest{Service: driverv1.DriverService_ServiceDesc.ServiceName}
	response, err := health.NewHealthClient(l.Conn).Check(ctx, request, options...)
	if err == nil && response.Status != health.HealthCheckResponse_SERVING {
		return fmt.Errorf("the driver is %s", response.Status)
	}
	return err
}

func newConn(target string, options ...grpc.DialOption) (*grpc.ClientConn, error) {
	pace := backoff.DefaultConfig
	pace.MaxDelay = reconnectDelay
	return grpc.NewClient(target, append(options,
		// HTTPS_PROXY is meant for the clouds.
		grpc.WithNoProxy(),
		// A socket pair cannot be dialled again, so its one connection must outlive both a slow start and idleness.
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: pace, MinConnectTimeout: startTimeout}),
		grpc.WithIdleTimeout(0),
		// gRPC rejects a large response with ResourceExhausted, which the controller would take for a capacity
		// shortage.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)...)
}
