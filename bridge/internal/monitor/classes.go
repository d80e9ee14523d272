package monitor

import (
	"context"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
)

// IsGone tells whether a MachineClass is known not to exist.
type IsGone func(namespace, name string) bool

// WatchClasses watches the namespace's MachineClasses until ctx is done. The bridge needs this to drop the metrics of a
// deleted class, because the controller does not tell a driver when a class is deleted.
func WatchClasses(ctx context.Context, control metadata.Interface, watched string) IsGone {
	classes := v1alpha1.SchemeGroupVersion.WithResource("machineclasses")
	informer := metadatainformer.NewFilteredMetadataInformer(control, classes, watched, 0, nil, nil).Informer()
	go informer.RunWithContext(ctx)
	return func(namespace, name string) bool {
		_, exists, _ := informer.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
		return namespace == watched && informer.HasSynced() && !exists
	}
}
