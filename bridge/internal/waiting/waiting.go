// Package waiting does in Kubernetes what the driver's hold needs there.
//
// It stops the clock: while the driver tells a Machine to wait for room, a whole creation timeout stays ahead of it,
// and its bootstrap token lasts as long. Otherwise the controller would replace the Machine, and all that was kept for
// it would go. When a hold ends, it has the controller ask for the whole class at once.
package waiting

import (
	"context"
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

// Holder is a Driver that also tells of its holds.
type Holder interface {
	driver.Driver
	CreateOrWait(context.Context, *driver.CreateMachineRequest) (*driver.CreateMachineResponse, relay.Hold, error)
}

// Driver passes every call on to its Holder, and acts on the answers.
type Driver struct {
	Holder
	pace    pace
	control machineclient.MachineV1alpha1Interface
	// tokens is nil where no token is ever extended.
	tokens *token.Keeper
}

func (d *Driver) CreateMachine(ctx context.Context, in *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	machine, userData := in.Machine, in.Secret.Data["userData"]
	if stopped(machine) {
		machine = d.catchUp(ctx, machine, userData)
	}
	end, err := d.tokens.BeginCreate(ctx, in.Machine, userData)
	if err != nil {
		// The server could never join. The controller's next pass, within 5 s, brings a token that works.
		return &driver.CreateMachineResponse{}, status.Error(codes.Aborted, err.Error())
	}
	out, hold, err := d.CreateOrWait(ctx, in)
	end(err == nil)

	// The step comes before the answer. The controller judges the timeout by its old copy of the Machine, and the step
	// makes its write of the phase Failed end in a conflict.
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
	d.tokens.Close()
}

// catchUp makes good, before a create that may succeed, what was missed while the sidecar was down or a write failed.
func (d *Driver) catchUp(ctx context.Context, machine *v1alpha1.Machine, userData []byte) *v1alpha1.Machine {
	if d.pace.limit == 0 {
		return machine
	}
	// After any other answer the Machine is not waiting for room, and its clock must run out.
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
