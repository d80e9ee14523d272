// Package token makes the bootstrap token of a waiting Machine last as long as the Machine may.
//
// Gardener grants no right to update a token, so it is deleted and made again, with the same ID and secret. Machines
// whose names end alike share a token. The controller deletes it when any of them joins, and makes one with a new
// secret whenever it finds none, which can also happen between our delete and our create.
package token

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machineclient "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/typed/machine/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

// readTimeout bounds all that comes before a remake, including the wait for a token's turn.
const readTimeout = 10 * time.Second

// ErrLost says that a request's user data holds a token that no longer exists.
var ErrLost = errors.New("the bootstrap token in the user data is gone; the next attempt gets a new one")

// Keeper extends tokens. A nil Keeper does nothing.
type Keeper struct {
	secrets coreclient.SecretInterface
	sharers *sharers

	closing sync.Mutex
	closed  bool
	// gaps counts the tokens that are between their delete and their create.
	gaps sync.WaitGroup
}

// Need is how long a Machine needs its token.
type Need struct {
	Until time.Time
	// Least is the remaining life below which a remake is no longer put off for the sake of another Machine.
	Least time.Duration
}

// NewKeeper takes the Secrets of the target's kube-system, and the controller's Machines.
func NewKeeper(secrets coreclient.SecretInterface, machines machineclient.MachineInterface) *Keeper {
	return &Keeper{secrets: secrets, sharers: newSharers(machines)}
}

// Extend makes the token in userData last until need.Until, or leaves that to a later call. It never shortens a token,
// and makes none that it did not find. It makes no request for a token that it knows to last.
func (k *Keeper) Extend(ctx context.Context, machine *v1alpha1.Machine, userData []byte, need Need) error {
	if k == nil {
		return nil
	}
	shared := k.sharers.enrol(machine)
	secret, until := secretIn(userData, shared.id), need.Until.Truncate(time.Second)
	if secret == "" || !until.After(time.Now()) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := shared.turn.take(ctx); err != nil {
		return err
	}
	defer shared.turn.release()

	if shared.secret == secret && !shared.expiry.Before(until) {
		return nil
	}
	token, err := k.read(ctx, shared, secret)
	if token == nil || !shared.expiry.Before(until) {
		return err
	}
	// A Machine that is getting a server, or has one and has not joined, must not find the token gone or changed. And
	// when it joins, the controller's delete must not fall between ours and our create.
	joining, busy, err := k.sharers.joining(ctx, shared)
	if err != nil {
		return err
	}
	if (len(joining) > 0 || busy) && time.Until(shared.expiry) > need.Least {
		return nil
	}
	return k.remake(context.WithoutCancel(ctx), shared, token, until, joining)
}

// BeginCreate announces a create that may put the token in userData into a server. Call end when it is over. It
// returns ErrLost instead if that token did not survive a remake, or was found gone.
func (k *Keeper) BeginCreate(ctx context.Context, machine *v1alpha1.Machine, userData []byte) (end func(served bool), err error) {
	if k == nil {
		return func(bool) {}, nil
	}
	shared := k.sharers.enrol(machine)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if shared.turn.take(ctx) != nil {
		return nil, errors.New("the bootstrap token is being remade for another Machine")
	}
	defer shared.turn.release()

	if secret := shared.doubted; secret != "" && secret == secretIn(userData, shared.id) {
		if token, _ := k.read(ctx, shared, secret); token == nil && shared.doubted == secret {
			return nil, ErrLost
		}
	}
	before := k.sharers.set(machine, creating)
	return func(succeeded bool) {
		if succeeded {
			k.sharers.set(machine, served)
		} else {
			k.sharers.set(machine, before)
		}
	}, nil
}

// Served notes that the Machine has a server, so that its Node may join at any time.
func (k *Keeper) Served(machine *v1alpha1.Machine) {
	if k == nil {
		return
	}
	shared := k.sharers.enrol(machine)
	k.sharers.set(machine, served)
	// The Node of an adopted server may be there already. The controller must not learn of it in the middle of a remake.
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	if shared.turn.take(ctx) == nil {
		shared.turn.release()
	}
}

// Forget drops what is known of a Machine that is being deleted.
func (k *Keeper) Forget(machine *v1alpha1.Machine) {
	if k != nil {
		k.sharers.forget(machine)
	}
}

// read returns the token if it still has this secret, and notes the outcome. The caller has the token's turn.
func (k *Keeper) read(ctx context.Context, shared *shared, secret string) (*corev1.Secret, error) {
	token, err := k.secrets.Get(ctx, namePrefix+shared.id, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || (err == nil && string(token.Data[secretKey]) != secret) {
		shared.doubt(secret)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	expiry, err := expiryOf(token)
	shared.confirm(secret, expiry)
	if err != nil {
		return nil, err
	}
	return token, nil
}
