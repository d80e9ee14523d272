package waiting

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mcm-driver/bridge/internal/kubetest"
	"mcm-driver/bridge/internal/relay"
	"mcm-driver/bridge/internal/token"
)

const (
	name    = "worker-1"
	tokenID = "6b6572"
	timeout = 20 * time.Minute
)

var errFull = status.Error(codes.ResourceExhausted, "full")

// rig stands in for the driver and for the controller.
type rig struct {
	Holder
	*kubetest.Cluster
	*testing.T
	driver   *Driver
	userData []byte
	hold     relay.Hold
	err      error
	// onCreate runs when a create reaches the driver.
	onCreate func()
}

// run gives the test a new Machine that is told to wait, on a clock that moves only when all sleep.
func run(t *testing.T, title string, test func(r *rig)) {
	t.Run(title, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{Cluster: kubetest.New(t), T: t, hold: relay.Hold{Waiting: true}, err: errFull, onCreate: func() {}}
			r.NewMachine(name)
			r.Put(kubetest.Classes, &v1alpha1.MachineClass{ObjectMeta: metav1.ObjectMeta{Name: "small", Namespace: kubetest.Namespace}})
			r.userData = r.NewToken(tokenID, "0123456789abcdef", timeout)
			r.restart()
			test(r)
		})
	})
}

func (r *rig) restart() {
	r.driver = &Driver{
		Holder: r, control: r.Control, pace: pace{timeout: timeout, limit: 24 * time.Hour, ask: time.Minute},
		tokens: token.NewKeeper(r.Core.Secrets(metav1.NamespaceSystem), r.Control.Machines(kubetest.Namespace)),
	}
}

func (r *rig) CreateOrWait(context.Context, *driver.CreateMachineRequest) (*driver.CreateMachineResponse, relay.Hold, error) {
	r.onCreate()
	return &driver.CreateMachineResponse{}, r.hold, r.err
}

func (r *rig) create(cached *v1alpha1.Machine) error {
	r.Helper()
	before := cached.DeepCopy()
	_, err := r.driver.CreateMachine(r.Context(), &driver.CreateMachineRequest{
		Machine: cached, MachineClass: r.Class("small"), Secret: &corev1.Secret{Data: map[string][]byte{"userData": r.userData}},
	})
	if !reflect.DeepEqual(cached, before) {
		r.Error("the controller's Machine was changed")
	}
	return err
}

// askWith expects the driver's own answer, and returns the requests that the ask made.
func (r *rig) askWith(cached *v1alpha1.Machine) []string {
	r.Helper()
	if err := r.create(cached); err != r.err {
		r.Fatalf("got %v, want %v", err, r.err)
	}
	return r.Requests()
}

// ask also writes the answer's code into the Machine's status.
func (r *rig) ask() []string {
	r.Helper()
	requests := r.askWith(r.Machine(name))
	if failure, _ := status.FromError(r.err); r.err != nil {
		r.change(func(m *v1alpha1.Machine) { m.Status.LastOperation.ErrorCode = failure.Code().String() })
	}
	return requests
}

func (r *rig) askFor(duration time.Duration) {
	r.Helper()
	for range duration / time.Minute {
		r.ask()
		time.Sleep(time.Minute)
	}
}

func (r *rig) change(edit func(*v1alpha1.Machine)) {
	machine := r.Machine(name)
	edit(machine)
	r.Put(kubetest.Machines, machine)
}

func (r *rig) expectEffective(want string) {
	r.Helper()
	if got := r.Machine(name).Annotations[effectiveKey]; got != want {
		r.Errorf("the effective timeout is %q, want %q", got, want)
	}
}

func (r *rig) expectAhead(least, most time.Duration) {
	r.Helper()
	ahead := time.Until(r.driver.pace.deadline(r.Machine(name)))
	if ahead < least || ahead > most || r.TokenLife(tokenID) != ahead {
		r.Fatalf("%s lies ahead and the token lasts %s, want both alike and %s to %s", ahead, r.TokenLife(tokenID), least, most)
	}
}

func TestAWholeTimeoutLiesAheadThroughRestarts(t *testing.T) {
	for title, test := range map[string]struct {
		own, step time.Duration
		edit      func(*v1alpha1.Machine)
	}{
		"the flag's": {timeout, 10 * time.Minute, func(*v1alpha1.Machine) {}},
		"the spec's": {time.Hour, 30 * time.Minute, func(m *v1alpha1.Machine) {
			m.Annotations = map[string]string{effectiveKey: "no duration"}
			m.Spec.MachineConfiguration = &v1alpha1.MachineConfiguration{MachineCreationTimeout: &metav1.Duration{Duration: time.Hour}}
		}},
		"an annotation's, shorter than an ask": {30 * time.Second, 3 * time.Minute, func(m *v1alpha1.Machine) {
			m.Annotations = map[string]string{effectiveKey: "30s"}
			m.Spec.MachineConfiguration = &v1alpha1.MachineConfiguration{MachineCreationTimeout: &metav1.Duration{Duration: time.Hour}}
		}},
	} {
		run(t, title, func(r *rig) {
			r.change(test.edit)
			r.NewToken(tokenID, "0123456789abcdef", test.own)
			for minute := range 300 {
				if minute%37 == 0 {
					r.restart()
				}
				r.ask()
				r.expectAhead(test.own+time.Minute, test.own+test.step)
				time.Sleep(time.Minute)
			}
		})
	}
}

func TestStepping(t *testing.T) {
	run(t, "most asks make no request", func(r *rig) {
		r.ask()
		for minute := 1; minute < 90; minute++ {
			time.Sleep(time.Minute)
			var want []string
			if minute%9 == 0 {
				want = []string{"patch machines", "get secrets", "delete secrets", "create secrets"}
			}
			if got := r.ask(); !slices.Equal(got, want) {
				r.Fatalf("minute %d made %v, want %v", minute, got, want)
			}
		}
	})
	run(t, "a refusal that comes after the timeout still saves the Machine", func(r *rig) {
		r.onCreate = func() { time.Sleep(timeout + time.Minute) }
		r.ask()
		r.expectAhead(timeout, timeout*3/2)
	})
	run(t, "it ends at the limit plus one timeout", func(r *rig) {
		r.driver.pace.limit = time.Hour
		r.askFor(79 * time.Minute)
		r.expectEffective("1h20m0s")
		r.expectAhead(time.Minute, time.Minute)
	})
	run(t, "nothing is made good past the limit", func(r *rig) {
		r.driver.pace.limit = time.Hour
		r.ask()
		time.Sleep(61 * time.Minute)
		r.ask()
		r.expectEffective("30m0s")
	})
	run(t, "it needs no target cluster", func(r *rig) {
		r.driver.tokens = nil
		if got := r.ask(); !slices.Equal(got, []string{"patch machines"}) {
			r.Errorf("made %v", got)
		}
		r.driver.Close()
	})
	for title, arrange := range map[string]func(*rig){
		"a limit of 0":                func(r *rig) { r.driver.pace.limit = 0 },
		"a driver that does not hold": func(r *rig) { r.hold.Waiting = false },
		"a Machine that has failed":   func(r *rig) { r.change(fail) },
		"a Machine being deleted":     func(r *rig) { r.change(remove) },
	} {
		run(t, title+" leaves the clock alone", func(r *rig) {
			arrange(r)
			if got := append(r.ask(), r.ask()...); got != nil {
				r.Errorf("made %v", got)
			}
		})
	}
}

func fail(m *v1alpha1.Machine)   { m.Status.CurrentStatus.Phase = v1alpha1.MachineFailed }
func remove(m *v1alpha1.Machine) { m.DeletionTimestamp = &metav1.Time{Time: time.Now()} }

func TestAStaleMachine(t *testing.T) {
	for title, test := range map[string]struct {
		edit func(*v1alpha1.Machine)
		want string
	}{
		"gets its step all the same": {func(m *v1alpha1.Machine) { m.Labels = map[string]string{"a": "b"} }, "30m0s"},
		"lowers nothing":             {func(m *v1alpha1.Machine) { m.Annotations = map[string]string{effectiveKey: "5h", ownKey: "20m"} }, "5h"},
		"has failed":                 {fail, ""},
		"is being deleted":           {remove, ""},
		"has a server":               {func(m *v1alpha1.Machine) { m.Spec.ProviderID = "id" }, ""},
		"has a namesake":             {func(m *v1alpha1.Machine) { m.UID = "" }, ""},
	} {
		run(t, title, func(r *rig) {
			cached := r.Machine(name)
			r.change(test.edit)
			r.askWith(cached)
			r.expectEffective(test.want)
			if test.want == "" && r.TokenLife(tokenID) != timeout {
				r.Error("the token was extended")
			}
		})
	}
	run(t, "is gone", func(r *rig) {
		cached := r.Machine(name)
		r.Remove(kubetest.Machines, cached)
		if got := r.askWith(cached); !slices.Equal(got, []string{"patch machines"}) {
			r.Errorf("made %v", got)
		}
	})
	run(t, "keeps changing", func(r *rig) {
		for range maxPatches {
			r.Before("patch machines", func() error { r.change(func(*v1alpha1.Machine) {}); return nil })
		}
		r.ask()
		r.expectEffective("")
	})
}

func TestAFailedWriteIsTriedAtTheNextAsk(t *testing.T) {
	for _, request := range []string{"patch machines", "get secrets", "delete secrets"} {
		for title, between := range map[string]func(*rig){"": func(*rig) {}, ", after a restart": (*rig).restart} {
			run(t, request+title, func(r *rig) {
				r.Fail(request, 1)
				r.ask()
				if r.TokenLife(tokenID) != timeout {
					r.Error("the token was extended")
				}
				time.Sleep(time.Minute)
				between(r)
				r.ask()
				r.expectAhead(timeout+time.Minute, timeout*3/2)
			})
		}
	}
}

func TestAfterAnOutage(t *testing.T) {
	outage := func(r *rig) {
		r.ask()
		time.Sleep(2 * time.Hour)
		r.restart()
		r.hold, r.err = relay.Hold{}, nil
	}
	run(t, "the step comes before the create", func(r *rig) {
		outage(r)
		r.onCreate = func() { r.expectAhead(timeout, timeout*3/2) }
		r.ask()
	})
	run(t, "a token that is lost in that step gets into no server", func(r *rig) {
		outage(r)
		r.Fail("create secrets", 10)
		r.onCreate = func() { r.Error("the create was sent") }
		if failure, _ := status.FromError(r.create(r.Machine(name))); failure.Code() != codes.Aborted {
			r.Errorf("got %v", failure)
		}
		r.userData, r.onCreate = r.NewToken(tokenID, "fedcba9876543210", time.Hour), func() {}
		r.ask()
	})
	run(t, "the clock runs out for a Machine that fails for another reason", func(r *rig) {
		outage(r)
		r.err = status.Error(codes.InvalidArgument, "no such image")
		r.askFor(time.Hour)
		r.expectEffective("2h30m0s")
	})
}

func TestTheEndOfAHold(t *testing.T) {
	run(t, "changes the class each time, even with a limit of 0", func(r *rig) {
		r.hold, r.err, r.driver.pace.limit = relay.Hold{Ended: true}, nil, 0
		r.ask()
		first := r.Class("small").Annotations[holdEndedKey]
		time.Sleep(time.Millisecond)
		requests := r.ask()
		if next := r.Class("small").Annotations[holdEndedKey]; first == "" || next == first || !slices.Equal(requests, []string{"patch machineclasses"}) {
			r.Errorf("wrote %q and then %q, with %v", first, next, requests)
		}
	})
	run(t, "fails no create", func(r *rig) {
		r.hold, r.err = relay.Hold{Ended: true}, nil
		r.Fail("patch machineclasses", 1)
		r.ask()
	})
}

func (r *rig) GetMachineStatus(context.Context, *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	return nil, r.err
}

func TestTheControllerNeverHearsThatTheShutdownCutOffACall(t *testing.T) {
	for title, call := range map[string]func(*rig){
		"create": func(r *rig) { _ = r.create(r.Machine(name)) },
		"status": func(r *rig) {
			_, _ = r.driver.GetMachineStatus(r.Context(), &driver.GetMachineStatusRequest{Machine: r.Machine(name)})
		},
	} {
		run(t, title, func(r *rig) {
			returns := func() bool {
				done := make(chan struct{})
				go func() { call(r); close(done) }()
				select {
				case <-done:
					return true
				case <-time.After(time.Minute):
					return false
				}
			}
			r.hold, r.err = relay.Hold{}, status.Error(codes.Unavailable, "the driver is shutting down")
			if !returns() {
				r.Error("an error before the shutdown was withheld")
			}
			r.driver.Close()
			if returns() {
				r.Error("the shutdown's error reached the controller")
			}
		})
	}
}
