package token

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// writeTimeout applies to each write separately, so that a slow delete does not use up the time for the create.
	writeTimeout = 5 * time.Second
	maxCreates   = 4
	firstPause   = 100 * time.Millisecond
	// joinDelay is ample for the controller to get from deleting a token to writing that its Machine has joined.
	joinDelay = time.Second
	// closeTimeout is short, so that the driver gets most of the five seconds that Gardener gives the pod to stop.
	closeTimeout = time.Second
)

// remake replaces token with one that expires at until. The caller holds shared.turn.
func (k *Keeper) remake(ctx context.Context, shared *shared, token *corev1.Secret, until time.Time, joining []member) error {
	secret := string(token.Data[secretKey])
	shared.doubt(secret)
	made, err := k.replace(ctx, token, expiringAt(token, until))
	if made == nil {
		return err
	}
	shared.confirm(secret, until)
	if len(joining) == 0 {
		return nil
	}
	// The token was too close to expiry to wait for these Machines to join. If one has joined meanwhile, the controller
	// may have tried to delete the token just when it was absent, so delete it here on the controller's behalf.
	time.Sleep(joinDelay)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	still, err := k.sharers.stillJoining(ctx, joining)
	if err != nil || len(still) == len(joining) {
		return err
	}
	shared.doubt(secret)
	if err := k.delete(ctx, made); !gone(err) {
		return err
	}
	return nil
}

// replace returns the Secret that it created. It returns nil and no error if someone else has deleted the old one.
func (k *Keeper) replace(ctx context.Context, old, next *corev1.Secret) (*corev1.Secret, error) {
	if !k.openGap() {
		return nil, errors.New("the sidecar is stopping")
	}
	defer k.gaps.Done()
	deleteErr := k.delete(ctx, old)
	if gone(deleteErr) {
		return nil, nil
	}
	// A delete that failed may have been carried out all the same, so the create follows in any case.
	made, err := k.create(ctx, next)
	switch {
	case err == nil:
		return made, nil
	case deleteErr != nil:
		return nil, deleteErr
	default:
		return nil, fmt.Errorf("it was deleted and not made again, so its secret may change: %w", err)
	}
}

func (k *Keeper) delete(ctx context.Context, token *corev1.Secret) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return k.secrets.Delete(ctx, token.Name, *metav1.NewPreconditionDeleteOptions(string(token.UID)))
}

// gone says whether a delete failed because that very Secret no longer exists.
func gone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err)
}

func (k *Keeper) create(ctx context.Context, token *corev1.Secret) (*corev1.Secret, error) {
	for creates, pause := 1, firstPause; ; creates, pause = creates+1, pause*3 {
		one, cancel := context.WithTimeout(ctx, writeTimeout)
		made, err := k.secrets.Create(one, token, metav1.CreateOptions{})
		cancel()
		if err == nil || apierrors.IsAlreadyExists(err) || creates == maxCreates {
			return made, err
		}
		time.Sleep(pause)
	}
}

func (k *Keeper) openGap() bool {
	k.closing.Lock()
	defer k.closing.Unlock()
	if !k.closed {
		k.gaps.Add(1)
	}
	return !k.closed
}

// Close waits briefly for the remakes that are under way, and lets no other begin.
func (k *Keeper) Close() {
	if k == nil {
		return
	}
	k.closing.Lock()
	k.closed = true
	k.closing.Unlock()
	quiet := make(chan struct{})
	go func() {
		k.gaps.Wait()
		close(quiet)
	}()
	select {
	case <-quiet:
	case <-time.After(closeTimeout):
	}
}
