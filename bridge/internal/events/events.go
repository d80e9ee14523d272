// Package events records the driver's Events on their MachineClass.
//
// It works in the background, so that a slow or rejected Event neither delays nor fails a call of the controller.
package events

import (
	"context"
	"sync"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinescheme "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/scheme"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"mcm-driver/bridge/internal/generated/driverv1"
)

const answerTimeout = 5 * time.Second

// Driver forwards every call. After a call that can change a capacity hold, it fetches the class's Events.
type Driver struct {
	driver.Driver
	source   driverv1.EventServiceClient
	recorder record.EventRecorder
	// due queues the classes whose Events must be fetched, each only once. A single worker keeps the Events in order.
	due workqueue.TypedInterface[string]
	// classes has the latest copy of each queued class. The name is enough as a key: the controller has one namespace.
	classes sync.Map
}

// New wraps inner, and records in the control cluster until ctx is done.
func New(ctx context.Context, inner driver.Driver, conn grpc.ClientConnInterface, control coreclient.EventsGetter) *Driver {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: control.Events("")})
	d := &Driver{
		Driver:   inner,
		source:   driverv1.NewEventServiceClient(conn),
		recorder: broadcaster.NewRecorder(machinescheme.Scheme, corev1.EventSource{Component: "mcm-driver"}),
		due:      workqueue.NewTyped[string](),
	}
	context.AfterFunc(ctx, d.due.ShutDown)
	go d.work(ctx)
	return d
}

func (d *Driver) CreateMachine(ctx context.Context, in *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	defer d.ask(in.MachineClass)
	return d.Driver.CreateMachine(ctx, in)
}

func (d *Driver) DeleteMachine(ctx context.Context, in *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	defer d.ask(in.MachineClass)
	return d.Driver.DeleteMachine(ctx, in)
}

// ListMachines fetches Events too, because it is still called for a class whose Machines vanished without a delete.
func (d *Driver) ListMachines(ctx context.Context, in *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	defer d.ask(in.MachineClass)
	return d.Driver.ListMachines(ctx, in)
}

func (d *Driver) ask(class *v1alpha1.MachineClass) {
	d.classes.Store(class.Name, class)
	d.due.Add(class.Name)
}

func (d *Driver) work(ctx context.Context) {
	for {
		name, stopped := d.due.Get()
		if stopped {
			return
		}
		if class, found := d.classes.LoadAndDelete(name); found {
			d.record(ctx, class.(*v1alpha1.MachineClass))
		}
		d.due.Done(name)
	}
}

func (d *Driver) record(ctx context.Context, class *v1alpha1.MachineClass) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	taken, err := d.source.TakeEvents(ctx, &driverv1.TakeEventsRequest{ClassName: class.Name, ClassNamespace: class.Namespace})
	if code := status.Code(err); code != codes.OK && code != codes.Unimplemented && code != codes.Canceled {
		klog.Warningf("Could not ask the driver for the Events of MachineClass %q: %v", class.Name, err)
	}
	for _, event := range taken.GetEvents() {
		d.recorder.Event(class, event.GetType(), event.GetReason(), event.GetMessage())
	}
}
