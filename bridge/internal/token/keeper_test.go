package token

import (
	"errors"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mcm-driver/bridge/internal/kubetest"
)

const (
	// The token of worker-1 and worker-2: "ker" in hex.
	id     = "6b6572"
	first  = "0123456789abcdef"
	second = "fedcba9876543210"
	life   = 20 * time.Minute
)

type rig struct {
	*kubetest.Cluster
	*testing.T
	keeper   *Keeper
	machine  *v1alpha1.Machine
	userData []byte
}

// run gives the test a waiting Machine whose token has 20 minutes left, on a clock that moves only when all sleep.
func run(t *testing.T, name string, test func(r *rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			c := kubetest.New(t)
			keeper := NewKeeper(c.Core.Secrets(metav1.NamespaceSystem), c.Control.Machines(kubetest.Namespace))
			test(&rig{c, t, keeper, c.NewMachine("worker-1"), c.NewToken(id, first, life)})
		})
	})
}

func (r *rig) tryExtend(by time.Duration) error {
	return r.keeper.Extend(r.Context(), r.machine, r.userData, Need{Until: time.Now().Add(by), Least: life / 2})
}

func (r *rig) extend(by, want time.Duration) {
	r.Helper()
	if err := r.tryExtend(by); err != nil || r.TokenLife(id) != want {
		r.Fatalf("got a life of %s and %v, want %s", r.TokenLife(id), err, want)
	}
}

func (r *rig) expectBegin(want error) {
	r.Helper()
	end, err := r.keeper.BeginCreate(r.Context(), r.machine, r.userData)
	if !errors.Is(err, want) {
		r.Fatalf("a create began with %v, want %v", err, want)
	}
	if err == nil {
		end(false)
	}
}

func (r *rig) sibling(state v1alpha1.MachineState) *v1alpha1.Machine {
	machine := r.Machine("worker-2")
	if machine == nil {
		machine = r.NewMachine("worker-2")
	}
	machine.Spec.ProviderID = "server"
	machine.Status.LastOperation = v1alpha1.LastOperation{Type: v1alpha1.MachineOperationCreate, State: state}
	r.Put(kubetest.Machines, machine)
	return machine
}

func (r *rig) deleteToken() error {
	if token := r.Token(id); token != nil {
		r.Remove(kubetest.Secrets, token)
	}
	return nil
}

func TestExtending(t *testing.T) {
	run(t, "changes nothing but the expiry", func(r *rig) {
		before := r.Token(id)
		before.Labels = map[string]string{"a": "b"}
		r.Put(kubetest.Secrets, before)
		r.extend(time.Hour, time.Hour)
		after := r.Token(id)
		after.UID, after.ResourceVersion, after.Data["expiration"] = before.UID, before.ResourceVersion, before.Data["expiration"]
		if !reflect.DeepEqual(before, after) {
			r.Errorf("%v became %v", before, after)
		}
	})
	run(t, "never shortens, and asks nothing about a token that is known to last", func(r *rig) {
		r.extend(time.Minute, life)
		r.extend(time.Hour, time.Hour)
		r.Requests()
		r.extend(30*time.Minute, time.Hour)
		r.expectBegin(nil)
		if requests := r.Requests(); requests != nil {
			r.Errorf("made %v", requests)
		}
	})
	run(t, "lists Machines once", func(r *rig) {
		r.extend(time.Hour, time.Hour)
		r.Requests()
		r.extend(2*time.Hour, 2*time.Hour)
		if requests := r.Requests(); !slices.Equal(requests, []string{"get secrets", "delete secrets", "create secrets"}) {
			r.Errorf("made %v", requests)
		}
	})
	run(t, "leaves a token that never expires", func(r *rig) {
		token := r.Token(id)
		delete(token.Data, "expiration")
		r.Put(kubetest.Secrets, token)
		if err := r.tryExtend(time.Hour); err != nil || r.Token(id).UID != token.UID {
			r.Errorf("got %v, %v", r.Token(id), err)
		}
	})
	run(t, "leaves a token that the user data does not hold", func(r *rig) {
		r.userData = []byte("no placeholder")
		r.extend(time.Hour, life)
	})
	run(t, "notices a shorter token with a new secret", func(r *rig) {
		r.extend(time.Hour, time.Hour)
		r.userData = r.NewToken(id, second, life)
		r.extend(time.Hour, time.Hour)
	})
	run(t, "serves Machines that share a token one at a time", func(r *rig) {
		var all sync.WaitGroup
		for hours := range 20 {
			all.Go(func() {
				if err := r.tryExtend(time.Duration(hours+1) * time.Hour); err != nil {
					r.Error(err)
				}
			})
		}
		all.Wait()
		r.extend(time.Hour, 20*time.Hour)
	})
}

func TestATokenThatAnotherHasDeleted(t *testing.T) {
	for _, request := range []string{"get secrets", "delete secrets"} {
		run(t, "stays gone, before "+request, func(r *rig) {
			r.Before(request, r.deleteToken)
			if err := r.tryExtend(time.Hour); err != nil || r.Token(id) != nil {
				r.Errorf("got %v, %v", r.Token(id), err)
			}
			r.expectBegin(ErrLost)
		})
	}
	for _, request := range []string{"get secrets", "delete secrets", "create secrets"} {
		run(t, "yields to its successor, made before "+request, func(r *rig) {
			var next []byte
			r.Before(request, func() error { next = r.NewToken(id, second, life); return nil })
			_ = r.tryExtend(time.Hour)
			if secret := string(r.Token(id).Data["token-secret"]); secret != second {
				r.Errorf("the secret is %s", secret)
			}
			r.expectBegin(ErrLost)
			r.userData = next
			r.expectBegin(nil)
			r.extend(time.Hour, time.Hour)
		})
	}
}

func TestFailures(t *testing.T) {
	for _, request := range []string{"get secrets", "list machines", "delete secrets"} {
		run(t, request+" leaves the token for the next call", func(r *rig) {
			r.Fail(request, 1)
			if err := r.tryExtend(time.Hour); !errors.Is(err, kubetest.ErrDown) || r.TokenLife(id) != life {
				r.Errorf("got %v", err)
			}
			r.expectBegin(nil)
			r.extend(time.Hour, time.Hour)
		})
	}
	run(t, "a delete whose answer is lost is followed by the create", func(r *rig) {
		r.Before("delete secrets", func() error { return errors.Join(r.deleteToken(), kubetest.ErrDown) })
		r.extend(time.Hour, time.Hour)
	})
	run(t, "the create is repeated", func(r *rig) {
		r.Fail("create secrets", maxCreates-1)
		if err := r.tryExtend(time.Hour); err != nil || r.TokenLife(id) < 59*time.Minute {
			r.Errorf("got %v", err)
		}
		r.expectBegin(nil)
	})
	run(t, "a create whose answer is lost loses no token", func(r *rig) {
		r.Before("create secrets", func() error { r.NewToken(id, first, time.Hour); return kubetest.ErrDown })
		_ = r.tryExtend(time.Hour)
		r.expectBegin(nil)
	})
	run(t, "a token that could not be made again gets into no server", func(r *rig) {
		r.Fail("create secrets", maxCreates)
		if err := r.tryExtend(time.Hour); !errors.Is(err, kubetest.ErrDown) {
			r.Errorf("got %v", err)
		}
		r.expectBegin(ErrLost)
	})
}

func TestAMachineThatSharesTheToken(t *testing.T) {
	run(t, "puts the remake off from its create until it has joined", func(r *rig) {
		r.extend(time.Hour, time.Hour)
		end, _ := r.keeper.BeginCreate(r.Context(), r.NewMachine("worker-2"), r.userData)
		r.extend(2*time.Hour, time.Hour)
		end(true)
		r.extend(2*time.Hour, time.Hour)
		r.sibling(v1alpha1.MachineStateProcessing)
		r.extend(2*time.Hour, time.Hour)
		r.sibling(v1alpha1.MachineStateSuccessful)
		r.extend(2*time.Hour, 2*time.Hour)
	})
	run(t, "puts nothing off once it is refused", func(r *rig) {
		end, _ := r.keeper.BeginCreate(r.Context(), r.NewMachine("worker-2"), r.userData)
		end(false)
		r.extend(time.Hour, time.Hour)
	})
	run(t, "still counts after a repeated create has failed", func(r *rig) {
		r.extend(time.Hour, time.Hour)
		sibling := r.sibling(v1alpha1.MachineStateProcessing)
		r.keeper.Served(sibling)
		end, _ := r.keeper.BeginCreate(r.Context(), sibling, r.userData)
		end(false)
		r.extend(2*time.Hour, time.Hour)
	})
	run(t, "is found though it got its server before a restart, and counts until it is gone", func(r *rig) {
		sibling := r.sibling(v1alpha1.MachineStateProcessing)
		r.extend(time.Hour, life)
		r.Remove(kubetest.Machines, sibling)
		r.extend(time.Hour, time.Hour)
	})
	run(t, "does not let the token run out", func(r *rig) {
		r.sibling(v1alpha1.MachineStateProcessing)
		time.Sleep(life / 2)
		r.extend(time.Hour, time.Hour-joinDelay)
	})
	run(t, "and joins in the middle of that remake leaves no token behind", func(r *rig) {
		r.sibling(v1alpha1.MachineStateProcessing)
		time.Sleep(life / 2)
		r.Before("create secrets", func() error { r.sibling(v1alpha1.MachineStateSuccessful); return nil })
		if err := r.tryExtend(time.Hour); err != nil || r.Token(id) != nil {
			r.Errorf("got %v, %v", r.Token(id), err)
		}
		r.expectBegin(ErrLost)
	})
}

func TestTheKeeper(t *testing.T) {
	run(t, "closes only after the remake under way", func(r *rig) {
		r.Fail("create secrets", 1)
		go func() { _ = r.tryExtend(time.Hour) }()
		synctest.Wait()
		if r.Token(id) != nil {
			r.Error("no remake is under way")
		}
		r.keeper.Close()
		if r.Token(id) == nil {
			r.Fatal("the token is gone")
		}
		if r.tryExtend(2*time.Hour) == nil || r.TokenLife(id) > time.Hour {
			r.Error("another remake began")
		}
	})
	run(t, "remembers nothing of deleted Machines, however short their names", func(r *rig) {
		short := r.NewMachine("a")
		r.keeper.Served(short)
		r.extend(time.Hour, time.Hour)
		r.keeper.Forget(short)
		r.keeper.Forget(r.machine)
		if known := r.keeper.sharers.byID; len(known) > 0 {
			r.Errorf("remembers %v", known)
		}
	})
}
