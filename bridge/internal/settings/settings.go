// Package settings reads the bridge's flags and environment, and refuses bad ones before anything starts.
package settings

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
)

const moduleFlag = "provider-module"

// Settings is everything that the bridge was told.
type Settings struct {
	// Controller is upstream's own configuration.
	Controller *options.MCServer
	// Endpoint is nil unless the driver runs elsewhere.
	Endpoint *Endpoint
	// Control reaches the cluster that holds the Machines.
	Control *rest.Config
	// Target reaches the cluster that they join. It is nil if they join none.
	Target *rest.Config
	// WaitLimit is how long a Machine may wait for room before its creation timeout runs.
	WaitLimit time.Duration

	bundle      string
	modules     []string
	period      time.Duration
	periodGiven bool
}

// Parse takes all of upstream's flags, and the bridge's own. It returns pflag.ErrHelp after printing the usage.
func Parse(args []string, getenv func(string) string) (*Settings, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	s := &Settings{Controller: options.NewMCServer()}
	var endpoint endpointFlags

	flags := pflag.NewFlagSet("machine-controller", pflag.ContinueOnError)
	flags.SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	flags.AddGoFlagSet(flag.CommandLine)
	s.Controller.AddFlags(flags)
	flags.Lookup(periodFlag).Usage = periodUsage
	flags.DurationVar(&s.WaitLimit, limitFlag, defaultLimit, limitUsage)
	flags.StringVar(&s.bundle, "driver-bundle", filepath.Join(filepath.Dir(executable), "mcm-driver", "mcm-driver.js"),
		"The driver's entry file, which the node on PATH runs.")
	flags.StringArrayVar(&s.modules, moduleFlag, nil,
		"A JavaScript file with a provider of your own. Repeatable. Adds to those in MCM_DRIVER_PROVIDER_MODULES.")
	endpoint.addTo(flags)

	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: write each flag as --name=value", flags.Arg(0))
	}
	if err := s.resolvePeriod(flags.Changed(periodFlag), getenv(periodVariable)); err != nil {
		return nil, err
	}
	if err := s.resolveLimit(flags.Changed(limitFlag), getenv(limitVariable)); err != nil {
		return nil, err
	}
	if err := s.Controller.Validate(); err != nil {
		return nil, err
	}
	if s.Endpoint, err = endpoint.resolve(); err != nil {
		return nil, err
	}
	if s.Endpoint != nil && len(s.modules) > 0 {
		return nil, fmt.Errorf("--%s has no effect with --driver-endpoint: give it to that driver", moduleFlag)
	}
	if err := s.loadKubeconfigs(); err != nil {
		return nil, err
	}
	if _, err := os.Stat(s.bundle); err != nil && s.Endpoint == nil {
		return nil, fmt.Errorf("--driver-bundle: %w", err)
	}
	return s, nil
}

func parseVariable(name, value string) (time.Duration, error) {
	duration, err := time.ParseDuration(value)
	if err != nil || duration < 0 {
		return 0, fmt.Errorf("%s must be a Go duration of 0 or more, such as 90s or 30m, not %q", name, value)
	}
	return duration, nil
}

// DriverCommand starts a driver that serves on descriptor 3.
func (s *Settings) DriverCommand() []string {
	// The driver mostly waits, so it trades CPU time for memory: a small heap, and no optimising compiler. Nor does
	// it load a script twice, so V8's cache of them would only hold on to the code that ran at the start.
	node := []string{"node", "--optimize-for-size", "--max-semi-space-size=1", "--max-opt=1", "--no-compilation-cache"}
	command := append(node, "--", s.bundle, "serve", "--listen", "fd:3")
	// Passing the flag's default would override the variable, which the driver reads itself.
	if s.periodGiven {
		command = append(command, "--"+periodFlag, s.period.String())
	}
	for _, module := range s.modules {
		command = append(command, "--"+moduleFlag+"="+module)
	}
	return command
}

// DriverEnvironment is what the driver gets on top of the bridge's own environment.
func (s *Settings) DriverEnvironment() []string {
	return []string{
		"MCM_DRIVER_CONTROL_KUBECONFIG=" + controlKubeconfig(s.Controller),
		// glibc would give each of Node's threads a heap of its own, whose free space no other thread could use.
		"MALLOC_ARENA_MAX=1",
	}
}
