package settings

import (
	"cmp"
	"fmt"
	"time"
)

const (
	periodFlag     = "resource-exhausted-retry"
	periodVariable = "MCM_DRIVER_RESOURCE_EXHAUSTED_RETRY"
	periodUsage    = "How long a Machine waits after a create failed for lack of capacity. Overrides " + periodVariable +
		". 0 means the default."
	defaultPeriod = 10 * time.Minute
	// askInterval is the longest time between the controller's calls about a waiting Machine. The driver enforces the
	// retry period itself and answers from memory, so frequent calls are cheap, and an early end of the wait is noticed
	// soon.
	askInterval = time.Minute
)

// resolvePeriod works out the retry period as the driver will, and sets how often the controller calls about a Machine
// that waits for capacity.
func (s *Settings) resolvePeriod(flagGiven bool, variable string) error {
	period, err := parseVariable(periodVariable, cmp.Or(variable, "0"))
	if err != nil {
		return err
	}
	retry := &s.Controller.ResourceExhaustedRetry.Duration
	if flagGiven {
		if period = *retry; period < 0 {
			return fmt.Errorf("--%s must be 0 or more, not %s", periodFlag, period)
		}
	}
	s.period, s.periodGiven = cmp.Or(period, defaultPeriod), flagGiven
	*retry = min(s.period, askInterval)
	return nil
}

// Warnings names the settings that are valid, but will not do what their author is likely to expect.
func (s *Settings) Warnings() []string {
	if s.Endpoint == nil || !s.periodGiven {
		return nil
	}
	return []string{fmt.Sprintf("--%s does not reach the driver at --driver-endpoint. "+
		"Give it to that driver's `serve` command.", periodFlag)}
}
