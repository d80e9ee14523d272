// Package monitor makes the controller's own /healthz and /metrics cover the driver.
package monitor

import (
	"context"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/handlers"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

const (
	checkInterval = 2 * time.Second
	// answerTimeout is as long as Gardener's liveness probe waits for the bridge.
	answerTimeout = 5 * time.Second
)

// PublishHealth makes /healthz fail for as long as check does, until ctx is done. It polls because upstream's
// handler only reads a flag.
func PublishHealth(ctx context.Context, check func(context.Context) error) {
	wasHealthy := true
	wait.UntilWithContext(ctx, func(context.Context) {
		// This context is not derived from ctx, so that a shutdown does not count as a failure of the driver.
		deadline, cancel := context.WithTimeout(context.Background(), answerTimeout)
		defer cancel()
		err := check(deadline)
		healthy := err == nil
		handlers.UpdateHealth(healthy)
		if wasHealthy && !healthy {
			klog.Errorf("The driver does not answer, so /healthz fails: %v", err)
		} else if healthy && !wasHealthy {
			klog.Info("The driver answers again")
		}
		wasHealthy = healthy
	}, checkInterval)
}
