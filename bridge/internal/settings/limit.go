package settings

import (
	"cmp"
	"fmt"
	"time"
)

const (
	limitFlag     = "resource-exhausted-timeout"
	limitVariable = "MCM_DRIVER_RESOURCE_EXHAUSTED_TIMEOUT"
	limitUsage    = "How long a Machine may wait for cloud capacity before its creation timeout runs. Overrides " +
		limitVariable + ". With 0, waiting counts against the creation timeout."
	defaultLimit = 24 * time.Hour
)

// resolveLimit sets WaitLimit from the flag, else the variable, else the default. An invalid variable is an error even
// if the flag overrides it.
func (s *Settings) resolveLimit(flagGiven bool, variable string) error {
	limit, err := parseVariable(limitVariable, cmp.Or(variable, defaultLimit.String()))
	if err != nil {
		return err
	}
	if !flagGiven {
		s.WaitLimit = limit
	}
	if s.WaitLimit < 0 {
		return fmt.Errorf("--%s must be 0 or more, not %s", limitFlag, s.WaitLimit)
	}
	return nil
}
