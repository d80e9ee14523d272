package waiting

import (
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
)

const (
	// effectiveKey is MCM's own annotation. It is a duration from the Machine's creation, and overrides all other
	// creation timeouts.
	effectiveKey = v1alpha1.AnnotationKeyMachineEffectiveCreationTimeout
	// ownKey records the Machine's original timeout. Its presence also shows that the timeout has been extended.
	ownKey = "mcm-driver.own-creation-timeout"
)

// pace computes when and how far a creation timeout is extended. Each extension is called a step. It does no I/O.
type pace struct {
	// timeout is the creation timeout of a Machine that has none of its own.
	timeout time.Duration
	// limit is the age of a Machine after which its timeout is no longer extended.
	limit time.Duration
	// ask is the time between the controller's calls about a waiting Machine.
	ask time.Duration
}

// effective is the timeout that the controller applies to the Machine now.
func (p pace) effective(machine *v1alpha1.Machine) time.Duration {
	return p.annotated(machine, effectiveKey)
}

// own is the timeout that the Machine would have, had it never waited.
func (p pace) own(machine *v1alpha1.Machine) time.Duration {
	if stopped(machine) {
		return p.annotated(machine, ownKey)
	}
	return p.effective(machine)
}

// annotated reads a timeout as the controller does: an annotation that is no duration counts as absent.
func (p pace) annotated(machine *v1alpha1.Machine, key string) time.Duration {
	if timeout, err := time.ParseDuration(machine.Annotations[key]); err == nil {
		return timeout
	}
	if spec := machine.Spec.MachineConfiguration; spec != nil && spec.MachineCreationTimeout != nil {
		return spec.MachineCreationTimeout.Duration
	}
	return p.timeout
}

func (p pace) deadline(machine *v1alpha1.Machine) time.Time {
	return machine.CreationTimestamp.Add(p.effective(machine))
}

// untilNextAsk is the time until the controller's next call, with a margin in case that call is late.
func (p pace) untilNextAsk() time.Duration {
	return p.ask * 3 / 2
}

// step returns a higher effective timeout if, once lead has passed, the Machine would have less than its original
// timeout left.
func (p pace) step(machine *v1alpha1.Machine, lead time.Duration) (raised time.Duration, due bool) {
	age, own, effective := time.Since(machine.CreationTimestamp.Time), p.own(machine), p.effective(machine)
	if !unserved(machine) || own <= 0 || age > p.limit || effective-own >= age+lead {
		return 0, false
	}
	// A step lasts for several of the controller's calls, so that most calls write nothing.
	size := max(own/2, 3*p.ask)
	raised = own + min((age+size).Round(time.Second), p.limit)
	return raised, raised > effective
}

func stopped(machine *v1alpha1.Machine) bool {
	_, marked := machine.Annotations[ownKey]
	return marked
}

// unserved says whether the Machine has no server yet, and is still meant to get one.
func unserved(machine *v1alpha1.Machine) bool {
	return machine.Spec.ProviderID == "" && machine.DeletionTimestamp == nil &&
		machine.Status.CurrentStatus.Phase != v1alpha1.MachineFailed
}
