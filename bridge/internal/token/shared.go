package token

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// shared is what is known of the token with one ID.
type shared struct {
	id string
	// members is guarded by the mutex of sharers.
	members map[types.UID]member

	// turn serialises the work on this token, and guards the fields below.
	turn turn
	// secret and expiry are the token's values when it was last read or written.
	secret string
	expiry time.Time
	// doubted is a secret that user data may still hold, but that the token may no longer have.
	doubted string
}

func (s *shared) confirm(secret string, expiry time.Time) {
	s.secret, s.expiry = secret, expiry
	if s.doubted == secret {
		s.doubted = ""
	}
}

func (s *shared) doubt(secret string) {
	s.secret, s.doubted = "", secret
}

// turn is a mutex whose wait has a deadline.
type turn chan struct{}

func newTurn() turn {
	return make(turn, 1)
}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() {
	<-t
}
