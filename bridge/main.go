// Command machine-controller is the bridge: the machine controller of Gardener's machine-controller-manager (MCM), with
// mcm-driver as its driver.
//
// It has no cloud logic and no retry policy. It starts the driver, forwards the controller's calls over gRPC, extends
// the creation timeout of Machines that wait for capacity, records the driver's Events, and exits when the driver does.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	_ "github.com/gardener/machine-controller-manager/pkg/util/client/metrics/prometheus" // as in every provider
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	_ "github.com/gardener/machine-controller-manager/pkg/util/reflector/prometheus"
	_ "github.com/gardener/machine-controller-manager/pkg/util/workqueue/prometheus"
	"github.com/spf13/pflag"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/component-base/logs"
	"k8s.io/klog/v2"

	"mcm-driver/bridge/internal/events"
	"mcm-driver/bridge/internal/link"
	"mcm-driver/bridge/internal/monitor"
	"mcm-driver/bridge/internal/relay"
	"mcm-driver/bridge/internal/settings"
	"mcm-driver/bridge/internal/standin"
	"mcm-driver/bridge/internal/waiting"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// stopDeadline ends the process within Gardener's grace period of 5 s, even if it is blocked writing to a log that
// nobody reads.
const stopDeadline = 4500 * time.Millisecond

func main() {
	config, err := settings.Parse(os.Args[1:], os.Getenv)
	if errors.Is(err, pflag.ErrHelp) {
		return
	}
	if err != nil {
		fail(exitUsage, err)
	}
	logs.InitLogs()
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	context.AfterFunc(ctx, func() { time.AfterFunc(stopDeadline, func() { os.Exit(0) }) })
	err = run(ctx, config)
	logs.FlushLogs()
	if err != nil && ctx.Err() == nil {
		fail(exitFailure, err)
	}
}

// run returns when ctx is done, or when the controller or the driver has ended.
func run(ctx context.Context, config *settings.Settings) error {
	driver, err := connect(ctx, config)
	if err != nil {
		return err
	}
	defer driver.Close()
	for _, warning := range config.Warnings() {
		klog.Warning(warning)
	}
	classes, err := metadata.NewForConfig(config.OwnControl())
	if err != nil {
		return err
	}
	core, err := coreclient.NewForConfig(config.OwnControl())
	if err != nil {
		return err
	}
	monitor.PublishMetrics(driver.Conn, monitor.WatchClasses(ctx, classes, config.Controller.Namespace))
	go monitor.PublishHealth(ctx, driver.Check)

	standin.Install()
	patient, err := waiting.New(relay.New(driver.Conn), config)
	if err != nil {
		return err
	}
	defer patient.Close()
	controllerEnded := make(chan error, 1)
	go func() { controllerEnded <- app.Run(config.Controller, events.New(ctx, patient, driver.Conn, core)) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-driver.Ended:
		return err
	case err := <-controllerEnded:
		return err
	}
}

func connect(ctx context.Context, config *settings.Settings) (*link.Link, error) {
	if config.Endpoint != nil {
		return link.Dial(ctx, config.Endpoint.Target, config.Endpoint.Credentials)
	}
	return link.Start(ctx, config.DriverCommand(), config.DriverEnvironment(), os.Stderr)
}

// fail ends the process with a single line, which is what `kubectl logs --previous --tail=1` shows.
func fail(status int, err error) {
	fmt.Fprintln(os.Stderr, "error:", strings.Join(strings.Fields(err.Error()), " "))
	os.Exit(status)
}
