package events

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"mcm-driver/bridge/internal/generated/driverv1"
)

var (
	class  = &v1alpha1.MachineClass{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "pool", UID: "uid"}}
	noRoom = errors.New("no room")
)

// rig is the driver on both of its sides, and the API server.
type rig struct {
	driver.Driver
	grpc.ClientConnInterface
	coreclient.EventInterface

	mutex    sync.Mutex
	due      []*driverv1.Event
	asked    []string
	hangs    bool
	refusal  error
	recorded []*corev1.Event
}

func (r *rig) CreateMachine(context.Context, *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	return &driver.CreateMachineResponse{}, noRoom
}

func (r *rig) DeleteMachine(context.Context, *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	return &driver.DeleteMachineResponse{}, nil
}

func (r *rig) Invoke(ctx context.Context, _ string, request, response any, _ ...grpc.CallOption) error {
	if r.hangs {
		<-ctx.Done()
		return ctx.Err()
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	asked := request.(*driverv1.TakeEventsRequest)
	r.asked = append(r.asked, asked.ClassNamespace+"/"+asked.ClassName)
	response.(*driverv1.TakeEventsResponse).Events, r.due = r.due, nil
	return nil
}

func (r *rig) Events(string) coreclient.EventInterface { return r }

func (r *rig) CreateWithEventNamespace(event *corev1.Event) (*corev1.Event, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.refusal == nil {
		r.recorded = append(r.recorded, event)
	}
	return event, r.refusal
}

func (r *rig) PatchWithEventNamespace(event *corev1.Event, _ []byte) (*corev1.Event, error) {
	return r.CreateWithEventNamespace(event)
}

// tell has the Events fall due with a create, which must give the driver's own answer at once.
func (r *rig) tell(t *testing.T, d *Driver, reasons ...string) {
	t.Helper()
	for _, reason := range reasons {
		r.due = append(r.due, &driverv1.Event{Type: corev1.EventTypeWarning, Reason: reason, Message: "100% full"})
	}
	began := time.Now()
	if _, err := d.CreateMachine(t.Context(), &driver.CreateMachineRequest{MachineClass: class}); err != noRoom || time.Since(began) > 0 {
		t.Errorf("got %v after %s", err, time.Since(began))
	}
	synctest.Wait()
}

func (r *rig) reasons() (reasons []string) {
	for _, event := range r.recorded {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

func TestEventsLandOnTheClassInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{}
		d := New(t.Context(), r, r, r)
		r.tell(t, d, "HoldEnded", "HoldBegun")
		r.due = []*driverv1.Event{{Type: corev1.EventTypeNormal, Reason: "HoldEnded"}}
		if _, err := d.DeleteMachine(t.Context(), &driver.DeleteMachineRequest{MachineClass: class}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()

		if got := r.reasons(); !slices.Equal(got, []string{"HoldEnded", "HoldBegun", "HoldEnded"}) {
			t.Fatalf("got %v", got)
		}
		want := corev1.ObjectReference{APIVersion: "machine.sapcloud.io/v1alpha1", Kind: "MachineClass", Namespace: "ns", Name: "pool", UID: "uid"}
		if got := r.recorded[0]; got.InvolvedObject != want || got.Message != "100% full" || r.asked[0] != "ns/pool" {
			t.Errorf("asked for %v, and got %+v", r.asked, got)
		}
	})
}

// The driver's pace rests on these two figures: src/driver/hold-events.ts.
func TestTheRecorderPassesWhatTheDriverMaySend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{}
		d := New(t.Context(), r, r, r)
		r.tell(t, d, slices.Repeat([]string{"StillHeld"}, 20)...)
		for range 100 {
			time.Sleep(5 * time.Minute)
			r.tell(t, d, "StillHeld")
		}
		if len(r.recorded) != 120 {
			t.Errorf("%d of 120 passed", len(r.recorded))
		}
	})
}

func TestTroubleWithEventsFailsNoCall(t *testing.T) {
	for name, r := range map[string]*rig{
		"refused": {refusal: apierrors.NewForbidden(corev1.Resource("events"), "", errors.New("no right"))},
		"hung":    {hangs: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := New(t.Context(), r, r, r)
				r.tell(t, d, "HoldBegun")
				r.tell(t, d)
				r.refusal, r.hangs, r.due = nil, false, nil
				time.Sleep(time.Minute)
				r.tell(t, d, "HoldEnded")
				if got := r.reasons(); !slices.Equal(got, []string{"HoldEnded"}) {
					t.Errorf("got %v", got)
				}
			})
		})
	}
}
