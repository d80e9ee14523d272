// Package waiting makes the changes in Kubernetes that the driver's capacity hold needs. In a capacity hold, the driver
// pauses the creates of a MachineClass because the cloud is out of capacity.
//
// While the driver tells a Machine to wait, this package extends the Machine's creation timeout, so that a whole
// timeout always lies ahead, and its bootstrap token with it. The code calls this stopping the clock. Otherwise the
// controller would replace the Machine, and the cloud resources kept for it would be deleted. When a hold ends, this
// package makes the controller retry all Machines of the class at once.
package waiting

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machineclient "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/typed/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"k8s.io/klog/v2"

	"mcm-driver/bridge/internal/relay"
	"mcm-driver/bridge/internal/token"
)

// Holder is a Driver whose creates also report on the capacity hold.
type Holder interface {
	driver.Driver
	CreateOrWait(context.Context, *driver.CreateMachineRequest) (*driver.CreateMachineResponse, relay.Hold, error)
}

// Driver passes every call on to its Holder, and acts on the answers.
type Driver struct {
	Holder
	pace    pace
	control machineclient.MachineV1alpha1Interface
	// tokens is nil if there is no target cluster, or if extending timeouts is turned off.
	tokens *token.Keeper
	closed atomic.Bool
}

func (d *Driver) CreateMachine(ctx context.Context, in *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	machine, userData := in.Machine, in.Secret.Data["userData"]
	if stopped(machine) {
		machine = d.catchUp(ctx, machine, userData)
	}
	end, err := d.tokens.BeginCreate(ctx, in.Machine, userData)
	if err != nil {
		// A server with this token could never join. The controller retries within 5 s, with a token that works.
		return &driver.CreateMachineResponse{}, status.Error(codes.Aborted, err.Error())
	}
	out, hold, err := d.CreateOrWait(ctx, in)
	end(err == nil)
	d.withholdAtShutdown(ctx, err)

	// Extend the timeout before returning. The controller checks the timeout on its old copy of the Machine. If it then
	// tries to set the phase Failed, the extension makes that write fail with a conflict.
	if hold.Waiting && machine != nil && d.pace.limit > 0 {
		d.coverToken(ctx, d.step(ctx, machine, d.pace.untilNextAsk()), userData)
	}
	if hold.Ended {
		if err := d.wake(ctx, in.MachineClass); err != nil {
			klog.Warningf("Could not annotate MachineClass %q, so its Machines go at their next ask: %v", in.MachineClass.Name, err)
		}
	}
	return out, err
}

func (d *Driver) GetMachineStatus(ctx context.Context, in *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	out, err := d.Holder.GetMachineStatus(ctx, in)
	d.withholdAtShutdown(ctx, err)
	if err == nil {
		d.tokens.Served(in.Machine)
	}
	return out, err
}

func (d *Driver) DeleteMachine(ctx context.Context, in *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	d.tokens.Forget(in.Machine)
	return d.Holder.DeleteMachine(ctx, in)
}

// Close gives a token that is being remade a moment to come back. Call it before the process ends.
func (d *Driver) Close() {
	d.closed.Store(true)
	d.tokens.Close()
}

// withholdAtShutdown blocks a call that the shutdown has cut off, until the process ends. The controller would write
// that error over the Machine's last one, by which catchUp knows after the restart that the Machine is waiting.
func (d *Driver) withholdAtShutdown(ctx context.Context, err error) {
	if err == nil || !d.closed.Load() {
		return
	}
	if known, _ := status.FromError(err); known.Code() == codes.Unavailable {
		<-ctx.Done()
	}
}

// catchUp runs before a create, which may succeed. It makes up for the extensions of the timeout and the token that
// were missed because the sidecar was down or a write failed.
func (d *Driver) catchUp(ctx context.Context, machine *v1alpha1.Machine, userData []byte) *v1alpha1.Machine {
	if d.pace.limit == 0 {
		return machine
	}
	// With any other error code the Machine is not waiting for capacity, so its timeout must be allowed to run out.
	if code := machine.Status.LastOperation.ErrorCode; code == codes.ResourceExhausted.String() || code == codes.Aborted.String() {
		machine = d.step(ctx, machine, 0)
	}
	d.coverToken(ctx, machine, userData)
	return machine
}

func (d *Driver) step(ctx context.Context, machine *v1alpha1.Machine, lead time.Duration) *v1alpha1.Machine {
	newest, err := d.raise(ctx, machine, lead)
	if err != nil {
		klog.Warningf("Could not raise the creation timeout of Machine %q, and will try at its next ask: %v", machine.Name, err)
	}
	return newest
}

func (d *Driver) coverToken(ctx context.Context, machine *v1alpha1.Machine, userData []byte) {
	if machine == nil || !stopped(machine) || !unserved(machine) {
		return
	}
	need := token.Need{Until: d.pace.deadline(machine), Least: max(d.pace.own(machine)/2, d.pace.untilNextAsk())}
	if err := d.tokens.Extend(ctx, machine, userData, need); err != nil {
		klog.Warningf("Could not extend the bootstrap token of Machine %q, and will try at its next ask: %v", machine.Name, err)
	}
}
