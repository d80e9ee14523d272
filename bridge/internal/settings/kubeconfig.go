package settings

import (
	"cmp"
	"fmt"

	"github.com/gardener/machine-controller-manager/pkg/apis/constants"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const inCluster = "inClusterConfig"

// controlKubeconfig follows upstream: an empty control kubeconfig means the target's, and an empty target in-cluster.
func controlKubeconfig(controller *options.MCServer) string {
	return cmp.Or(controller.ControlKubeconfig, controller.TargetKubeconfig, inCluster)
}

// checkKubeconfigs loads what the controller will load. Upstream's own complaint names no flag, and for a bad
// certificate it is a stack trace.
func checkKubeconfigs(controller *options.MCServer) error {
	if target := controller.TargetKubeconfig; target != constants.TargetKubeconfigDisabledValue {
		if err := checkKubeconfig(target, target == ""); err != nil {
			return fmt.Errorf("--target-kubeconfig=%s: %w", target, err)
		}
	}
	if control := controller.ControlKubeconfig; control != "" {
		if err := checkKubeconfig(control, control == inCluster); err != nil {
			return fmt.Errorf("--control-kubeconfig=%s: %w", control, err)
		}
	}
	return nil
}

func checkKubeconfig(path string, isInCluster bool) error {
	load := rest.InClusterConfig
	if !isInCluster {
		load = func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", path) }
	}
	config, err := load()
	if err != nil {
		return err
	}
	_, err = rest.TransportFor(config)
	return err
}
