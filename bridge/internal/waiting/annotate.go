package waiting

import (
	"context"
	"encoding/json"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

const (
	holdEndedKey = "mcm-driver.hold-ended"
	// writeTimeout bounds a write and its retries, because one of the controller's workers is blocked meanwhile.
	writeTimeout = 10 * time.Second
	maxPatches   = 3
)

// raise extends the Machine's creation timeout by one step, if a step is due. It returns the newest copy of the Machine
// that it has seen, or nil if the Machine is gone.
//
// The controller's copy can be stale, so the patch applies only to the resourceVersion that it was computed from. It
// therefore cannot lower a timeout, change a Machine that has failed meanwhile, or change another of the same name.
func (d *Driver) raise(ctx context.Context, machine *v1alpha1.Machine, lead time.Duration) (*v1alpha1.Machine, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	machines := d.control.Machines(machine.Namespace)
	for patches := 1; ; patches++ {
		raised, due := d.pace.step(machine, lead)
		if !due {
			return machine, nil
		}
		patch := annotationPatch(machine.ResourceVersion, map[string]string{
			effectiveKey: raised.String(), ownKey: d.pace.own(machine).String(),
		})
		newer, err := machines.Patch(ctx, machine.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		if err == nil {
			klog.V(3).Infof("Machine %q waits for room, so its creation timeout is now %s", machine.Name, raised)
			return newer, nil
		}
		if apierrors.IsConflict(err) && patches < maxPatches {
			newer, err = machines.Get(ctx, machine.Name, metav1.GetOptions{})
		}
		if apierrors.IsNotFound(err) || (err == nil && newer.UID != machine.UID) {
			return nil, nil
		}
		if err != nil {
			return machine, err
		}
		machine = newer
	}
}

// wake annotates the class. Any change to a class makes the controller retry all of its Machines at once.
func (d *Driver) wake(ctx context.Context, class *v1alpha1.MachineClass) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	patch := annotationPatch("", map[string]string{holdEndedKey: time.Now().UTC().Format(time.RFC3339Nano)})
	_, err := d.control.MachineClasses(class.Namespace).Patch(ctx, class.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// annotationPatch makes a merge patch. With a version, the API server applies it to that version only.
func annotationPatch(version string, annotations map[string]string) []byte {
	metadata := map[string]any{"annotations": annotations}
	if version != "" {
		metadata["resourceVersion"] = version
	}
	patch, _ := json.Marshal(map[string]any{"metadata": metadata}) // Strings always encode.
	return patch
}
