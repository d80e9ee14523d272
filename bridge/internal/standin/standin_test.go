package standin

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/client/clientset/versioned"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/metrics"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const group = `"apiVersion":"machine.sapcloud.io/v1alpha1"`

func init() { Install() }

func TestClassesFromMCMsOwnClient(t *testing.T) {
	templates := map[string]string{
		"without a nodeTemplate": `null`,
		"with a nodeTemplate":    `{"capacity":{"cpu":"2"},"instanceType":"m1","region":"r","zone":"z"}`,
	}
	for title, template := range templates {
		t.Run(title, func(t *testing.T) {
			var want *v1alpha1.NodeTemplate
			check(t, json.Unmarshal([]byte(template), &want))
			stored := fmt.Sprintf(`{%s,"kind":"MachineClass","metadata":{"name":"a"},"nodeTemplate":%s}`, group, template)
			writes := make(chan []byte, 1)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				switch {
				case r.Method == http.MethodPut:
					body, _ := io.ReadAll(r.Body)
					writes <- body
					fmt.Fprint(w, stored)
				case r.URL.Query().Has("watch"):
					fmt.Fprintf(w, `{"type":"ADDED","object":%s}`, stored)
				default:
					fmt.Fprintf(w, `{%s,"kind":"MachineClassList","items":[%s]}`, group, stored)
				}
			}))
			defer server.Close()
			classes := versioned.NewForConfigOrDie(&rest.Config{Host: server.URL}).MachineV1alpha1().MachineClasses("ns")

			list, err := classes.List(t.Context(), metav1.ListOptions{})
			check(t, err)
			watch, err := classes.Watch(t.Context(), metav1.ListOptions{})
			check(t, err)
			defer watch.Stop()
			watched := (<-watch.ResultChan()).Object.(*v1alpha1.MachineClass)
			updated, err := classes.Update(t.Context(), watched, metav1.UpdateOptions{})
			check(t, err)

			var written v1alpha1.MachineClass
			check(t, json.Unmarshal(<-writes, &written))
			if written.Kind != "MachineClass" || !reflect.DeepEqual(written.NodeTemplate, want) {
				t.Errorf("wrote %+v, want the nodeTemplate %+v", written, want)
			}
			machine := &v1alpha1.Machine{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"name": "pool"}}}
			for _, class := range []*v1alpha1.MachineClass{&list.Items[0], watched, updated} {
				if own := OwnTemplate(class); !reflect.DeepEqual(own, want) {
					t.Errorf("the class's own nodeTemplate is %+v, want %+v", own, want)
				}
				// Both panic on a class with no nodeTemplate.
				metrics.UpdateMetricsForMachineDurations(machine, class, metrics.MachineDurations{Create: time.Second})
				metrics.IncrementNumFailedToJoin(machine, class)
			}
		})
	}
}

func TestUpstreamStillNeedsTheStandIn(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("upstream now takes a class with no nodeTemplate: delete this package")
		}
	}()
	machine := &v1alpha1.Machine{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"name": "pool"}}}
	metrics.UpdateMetricsForMachineDurations(machine, &v1alpha1.MachineClass{}, metrics.MachineDurations{Create: time.Second})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
