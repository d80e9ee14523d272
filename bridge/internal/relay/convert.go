package relay

import (
	"cmp"
	"strings"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"

	"mcm-driver/bridge/internal/generated/driverv1"
	"mcm-driver/bridge/internal/standin"
)

// annotationPrefix starts the keys of those annotations of a class that concern the driver.
const annotationPrefix = "mcm-driver."

// machine converts a Machine for the driver. Like the functions below, it keeps nil as nil, so that the driver can say
// in its error which object is missing.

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
		Phase:       string(in.Status.CurrentStatus.Phase),
		ErrorCode:   in.Status.LastOperation.ErrorCode,
	}
	// The Machine that the orphan collector makes up has no creation time. Sent as year 1, it would look older than the
	// driver process.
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
		Annotations:  map[string]string{},
	}
	for key, value := range in.Annotations {
		if strings.HasPrefix(strings.ToLower(key), annotationPrefix) {
			out.Annotations[key] = value
		}
	}
	if template := standin.OwnTemplate(in); template != nil {
		out.Zone = template.Zone
	}
	return out
}

func secret(in *corev1.Secret, of *v1alpha1.MachineClass) *driverv1.Secret {
	if in == nil {
		return nil
	}
	out := &driverv1.Secret{Data: in.Data}
	// The controller merges the class's two Secrets into one that has no name.
	if of != nil {
		out.Name = cmp.Or(of.CredentialsSecretRef, of.SecretRef, &corev1.SecretReference{}).Name
	}
	return out
}

func addresses(in []*driverv1.Address) []corev1.NodeAddress {
	var out []corev1.NodeAddress
	for _, address := range in {
		out = append(out, corev1.NodeAddress{Type: corev1.NodeAddressType(address.GetType()), Address: address.GetAddress()})
	}
	return out
}
