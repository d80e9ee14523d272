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

// controlKubeconfig applies MCM's defaults: without a control kubeconfig the target's is used, and without that the
// in-cluster configuration.
func controlKubeconfig(controller *options.MCServer) string {
	return cmp.Or(controller.ControlKubeconfig, controller.TargetKubeconfig, inCluster)
}

// loadKubeconfigs loads the kubeconfigs before the controller does, to report errors clearly. MCM's own error names no
// flag, and for a bad certificate it is a stack trace.
func (s *Settings) loadKubeconfigs() (err error) {
	if target := s.Controller.TargetKubeconfig; target != constants.TargetKubeconfigDisabledValue {
		if s.Target, err = loadKubeconfig(target, target == ""); err != nil {
			return fmt.Errorf("--target-kubeconfig=%s: %w", target, err)
		}
	}
	s.Control = s.Target
	if control := s.Controller.ControlKubeconfig; control != "" {
		if s.Control, err = loadKubeconfig(control, control == inCluster); err != nil {
			return fmt.Errorf("--control-kubeconfig=%s: %w", control, err)
		}
	}
	return nil
}

func loadKubeconfig(path string, isInCluster bool) (*rest.Config, error) {
	load := rest.InClusterConfig
	if !isInCluster {
		load = func() (*rest.Config, error) { return clientcmd.BuildConfigFromFlags("", path) }
	}
	config, err := load()
	if err != nil {
		return nil, err
	}
	_, err = rest.TransportFor(config)
	return config, err
}

// OwnControl is for the bridge's own clients of the control cluster. Each is throttled as the controller's are.
func (s *Settings) OwnControl() *rest.Config {
	return Own(s.Control, s.Controller.KubeAPIQPS, s.Controller.KubeAPIBurst)
}

// Own returns a copy of config for a client of the bridge's own.
func Own(config *rest.Config, qps float32, burst int32) *rest.Config {
	own := rest.CopyConfig(config)
	own.UserAgent, own.QPS, own.Burst = "mcm-driver", qps, int(burst)
	return own
}
