package waiting

import (
	machineclient "github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned/typed/machine/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"mcm-driver/bridge/internal/settings"
	"mcm-driver/bridge/internal/token"
)

// unthrottled is client-go's QPS for no limit.
const unthrottled = -1

// New wraps holder, with clients of its own for the controller's clusters. It makes no request.
func New(holder Holder, config *settings.Settings) (*Driver, error) {
	controller := config.Controller
	control, err := machineclient.NewForConfig(config.OwnControl())
	if err != nil {
		return nil, err
	}
	d := &Driver{Holder: holder, control: control, pace: pace{
		timeout: controller.SafetyOptions.MachineCreationTimeout.Duration,
		limit:   config.WaitLimit,
		ask:     controller.ResourceExhaustedRetry.Duration,
	}}
	if config.Target == nil || config.WaitLimit == 0 {
		return d, nil
	}
	// This client is not throttled, because a throttle could delay a token's create after its delete. Its rate is
	// limited anyway: before each call to the driver, the controller reads the token through its own throttled client.
	target, err := coreclient.NewForConfig(settings.Own(config.Target, unthrottled, 0))
	if err != nil {
		return nil, err
	}
	d.tokens = token.NewKeeper(target.Secrets(metav1.NamespaceSystem), control.Machines(controller.Namespace))
	return d, nil
}
