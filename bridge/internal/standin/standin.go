// Package standin keeps the controller from crashing on a MachineClass without the optional field nodeTemplate.
//
// MCM v0.63.1 panics for each Machine of a MachineDeployment with such a class: metrics.addPlacementLabels then leaves
// out two labels that its gauges require. So the controller gets each such class with a placeholder nodeTemplate (the
// stand-in), which is removed again before the class is written back. The package can go once MCM sets those labels.
package standin

import (
	"io"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/scheme"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// region marks a nodeTemplate as a stand-in. The controller does not show this value anywhere.
const region = "mcm-driver.stand-in"

// Install puts the stand-ins into the serializers that all of MCM's clients share, since app.Run takes no client from
// its caller. Call it once, before the controller starts.
func Install() {
	formats := scheme.Codecs.SupportedMediaTypes()
	for i := range formats {
		formats[i].Serializer = serializer{formats[i].Serializer}
	}
}

// OwnTemplate returns the class's nodeTemplate as its user wrote it, which can be nil.
func OwnTemplate(class *v1alpha1.MachineClass) *v1alpha1.NodeTemplate {
	if class.NodeTemplate == nil || class.NodeTemplate.Region == region {
		return nil
	}
	return class.NodeTemplate
}

type serializer struct{ runtime.Serializer }

func (s serializer) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	object, kind, err := s.Serializer.Decode(data, defaults, into)
	switch decoded := object.(type) {
	case *v1alpha1.MachineClass:
		complete(decoded)
	case *v1alpha1.MachineClassList:
		for i := range decoded.Items {
			complete(&decoded.Items[i])
		}
	}
	return object, kind, err
}

func (s serializer) Encode(object runtime.Object, to io.Writer) error {
	if class, ok := object.(*v1alpha1.MachineClass); ok {
		written := *class
		written.NodeTemplate = OwnTemplate(class)
		object = &written
	}
	return s.Serializer.Encode(object, to)
}

// complete adds a stand-in with the fewest fields that the controller's validation accepts. The controller copies none
// of these fields to a Node.
func complete(class *v1alpha1.MachineClass) {
	if class.NodeTemplate == nil {
		class.NodeTemplate = &v1alpha1.NodeTemplate{
			Capacity:     corev1.ResourceList{"cpu": {}, "gpu": {}, "memory": {}},
			InstanceType: "unknown",
			Region:       region,
			Zone:         "unknown",
		}
	}
}
