package token

import (
	"context"
	"sync"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machineclient "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/typed/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// stage is what a Machine is doing with its token.
type stage int

const (
	idle stage = iota
	creating
	// served means that the Machine has a server, and is not known to have joined the cluster.
	served
)

type member struct {
	name  string
	uid   types.UID
	stage stage
}

// sharers knows which Machines use which token. Every Machine gets its server through a call to the bridge, so the
// Machines are listed only once, to find those that got a server before this process began.
type sharers struct {
	machines machineclient.MachineInterface

	listing turn
	listed  bool

	mutex sync.Mutex
	byID  map[string]*shared
}

func newSharers(machines machineclient.MachineInterface) *sharers {
	return &sharers{machines: machines, listing: newTurn(), byID: map[string]*shared{}}
}

// enrol registers the Machine and returns its token's state, which is kept until all its Machines are forgotten.
func (s *sharers) enrol(machine *v1alpha1.Machine) *shared {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	id := idOf(machine.Name)
	token := s.byID[id]
	if token == nil {
		token = &shared{id: id, members: map[types.UID]member{}, turn: newTurn()}
		s.byID[id] = token
	}
	if _, known := token.members[machine.UID]; !known {
		token.members[machine.UID] = member{name: machine.Name, uid: machine.UID}
	}
	return token
}

// set changes the stage of an enrolled Machine.
func (s *sharers) set(machine *v1alpha1.Machine, stage stage) (before stage) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if token := s.byID[idOf(machine.Name)]; token != nil {
		before = token.members[machine.UID].stage
		token.members[machine.UID] = member{machine.Name, machine.UID, stage}
	}
	return before
}

func (s *sharers) forget(machine *v1alpha1.Machine) {
	s.drop(member{name: machine.Name, uid: machine.UID})
}

func (s *sharers) drop(one member) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if token := s.byID[idOf(one.name)]; token != nil {
		if delete(token.members, one.uid); len(token.members) == 0 {
			delete(s.byID, token.id)
		}
	}
}

func (s *sharers) at(token *shared, stage stage) (found []member) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, one := range token.members {
		if one.stage == stage {
			found = append(found, one)
		}
	}
	return found
}

// joining returns the token's Machines that have a server and have not joined, and whether a create is under way.
func (s *sharers) joining(ctx context.Context, token *shared) (joining []member, busy bool, err error) {
	if err := s.listOnce(ctx); err != nil {
		return nil, false, err
	}
	// In this order, a create that succeeds in between is seen twice, rather than not at all.
	busy = len(s.at(token, creating)) > 0
	joining, err = s.stillJoining(ctx, s.at(token, served))
	return joining, busy, err
}

// stillJoining reads each Machine, and forgets those that need no token any more.
func (s *sharers) stillJoining(ctx context.Context, members []member) (still []member, err error) {
	for _, one := range members {
		machine, err := s.machines.Get(ctx, one.name, metav1.GetOptions{})
		switch {
		case err != nil && !apierrors.IsNotFound(err):
			return nil, err
		case err == nil && machine.UID == one.uid && mayJoin(machine):
			still = append(still, one)
		default:
			s.drop(one)
		}
	}
	return still, nil
}

func (s *sharers) listOnce(ctx context.Context) error {
	if err := s.listing.take(ctx); err != nil {
		return err
	}
	defer s.listing.release()
	if s.listed {
		return nil
	}
	list, err := s.machines.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for i := range list.Items {
		if machine := &list.Items[i]; machine.Spec.ProviderID != "" && mayJoin(machine) {
			s.enrol(machine)
			s.set(machine, served)
		}
	}
	s.listed = true
	return nil
}

// mayJoin says whether the controller will delete the Machine's token when it sees a healthy Node.
func mayJoin(machine *v1alpha1.Machine) bool {
	last := machine.Status.LastOperation
	beingCreated := last.Type == v1alpha1.MachineOperationCreate && last.State != v1alpha1.MachineStateSuccessful
	return machine.DeletionTimestamp == nil && (last.Type == "" || beingCreated)
}
