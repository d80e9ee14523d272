package relay

import (
	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"mcm-driver/bridge/internal/generated/driverv1"
	"mcm-driver/bridge/internal/standin"
)

// An object that the controller left out stays absent, and the driver names it in its refusal.

func machine(in *v1alpha1.Machine) *driverv1.Machine {
	if in == nil {
		return nil
	}
	out := &driverv1.Machine{
		Name:        in.Name,
		Namespace:   in.Namespace,
		Uid:         string(in.UID),
		ProviderId:  in.Spec.ProviderID,
		Labels:      in.Labels,
		Annotations: in.Annotations,
		Deleting:    in.DeletionTimestamp != nil,
	}
	// The orphan collector's stand-in has no time, and year 1 would make it look older than the driver.
	if !in.CreationTimestamp.IsZero() {
		out.CreationTime = timestamppb.New(in.CreationTimestamp.Time)
	}
	return out
}

func class(in *v1alpha1.MachineClass) *driverv1.MachineClass {
	if in == nil {
		return nil
	}
	out := &driverv1.MachineClass{
		Name:         in.Name,
		Namespace:    in.Namespace,
		Provider:     in.Provider,
		ProviderSpec: in.ProviderSpec.Raw,
	}
	if template := standin.OwnTemplate(in); template != nil {
		out.Zone = template.Zone
	}
	return out
}

func secret(in *corev1.Secret) *driverv1.Secret {
	if in == nil {
		return nil
	}
	return &driverv1.Secret{Data: in.Data}
}

func addresses(in []*driverv1.Address) []corev1.NodeAddress {
	var out []corev1.NodeAddress
	for _, address := range in {
		out = append(out, corev1.NodeAddress{Type: corev1.NodeAddressType(address.GetType()), Address: address.GetAddress()})
	}
	return out
}
