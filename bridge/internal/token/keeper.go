// Package token extends the bootstrap token of a Machine that waits for capacity, to match its creation timeout.
//
// Gardener grants no right to update a token, so the token is deleted and created again with the same ID and secret.
// The code calls this a remake. Machines whose names end alike share a token. The controller deletes the token when any
// of them joins the cluster. It creates one with a new secret whenever it finds none, which can also happen in the
// middle of a remake.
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

// readTimeout bounds the steps before a remake, including the wait for the token's lock.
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
	// Least is the remaining lifetime below which a remake is no longer postponed for a Machine that shares the token.
	Least time.Duration
}

// NewKeeper takes clients for the Secrets in the target cluster's kube-system, and for the controller's Machines.
func NewKeeper(secrets coreclient.SecretInterface, machines machineclient.MachineInterface) *Keeper {
	return &Keeper{secrets: secrets, sharers: newSharers(machines)}
}

// Extend makes the token in userData last until need.Until, or postpones that to a later call. It never shortens a
// token, and never creates one that it did not find. It sends no request if it knows that the token lasts long enough.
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
	// Postpone the remake while a Machine that shares the token is getting a server, or has one and has not joined.
	// That server must not find the token gone or changed. Also, the controller deletes the token when the Machine
	// joins, and that delete would be lost in the middle of a remake.
	joining, busy, err := k.sharers.joining(ctx, shared)
	if err != nil {
		return err
	}
	if (len(joining) > 0 || busy) && time.Until(shared.expiry) > need.Least {
		return nil
	}
	return k.remake(context.WithoutCancel(ctx), shared, token, until, joining)
}

// BeginCreate announces a create that may give the token in userData to a server. Call end when the create is over. It
// returns ErrLost instead if that token did not survive a remake, or was found to be gone.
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
	// Wait for a running remake to end. The server's Node may exist already, and the controller would then delete the
	// token as soon as this call returns.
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

// read returns the token if it still has this secret, and records what it found. The caller holds shared.turn.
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
