package monitor

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	"github.com/gardener/machine-controller-manager/pkg/handlers"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	metadatafake "k8s.io/client-go/metadata/fake"

	"mcm-driver/bridge/internal/generated/driverv1"
)

func get(handler http.Handler) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	return response
}

func TestHealthFollowsTheDriver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hung atomic.Bool
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go PublishHealth(ctx, func(ctx context.Context) error {
			if hung.Load() {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		for _, want := range []int{http.StatusOK, http.StatusInternalServerError, http.StatusOK} {
			hung.Store(want != http.StatusOK)
			time.Sleep(10 * time.Second)
			if got := get(http.HandlerFunc(handlers.Healthz)).Code; got != want {
				t.Errorf("got %d, want %d", got, want)
			}
		}
	})
}

type peer struct {
	grpc.ClientConnInterface
	text string
	err  error
}

func (p peer) Invoke(_ context.Context, _ string, _, response any, _ ...grpc.CallOption) error {
	response.(*driverv1.GetMetricsResponse).Text = p.text
	return p.err
}

func pageOf(driver peer, isGone IsGone) *httptest.ResponseRecorder {
	before := prometheus.DefaultGatherer
	defer func() { prometheus.DefaultGatherer = before }()
	PublishMetrics(driver, isGone)
	return get(promhttp.Handler())
}

func expectOnPage(t *testing.T, driver peer, lines ...string) {
	t.Helper()
	page := pageOf(driver, func(string, string) bool { return true })
	for _, line := range append(lines, "go_goroutines ") {
		if page.Code != http.StatusOK || !strings.Contains(page.Body.String(), "\n"+line) {
			t.Errorf("%d: no %q in\n%s", page.Code, line, page.Body)
		}
	}
}

func TestTheDriversSeriesJoinTheControllers(t *testing.T) {
	const requests = `mcm_cloud_api_requests_total{provider="openstack",service="nova"} 7`
	const unproven = `mcm_driver_unproven_parts{provider="openstack"} 1`
	text := "# TYPE mcm_cloud_api_requests_total counter\n" + requests + "\n" + unproven + "\n" +
		"# TYPE mcm_driver_held_creates_total counter\n" + // as yet without a series
		"go_goroutines 1\n" // a name of the controller's
	expectOnPage(t, peer{text: text}, requests, unproven)
}

func TestAClassTakesItsSeriesAlong(t *testing.T) {
	classes := v1alpha1.SchemeGroupVersion.WithResource("machineclasses")
	scheme := metadatafake.NewTestScheme()
	if err := metav1.AddMetaToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	cluster := metadatafake.NewSimpleMetadataClient(scheme)
	class := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a"}}
	if err := cluster.Tracker().Create(classes, class, "ns"); err != nil {
		t.Fatal(err)
	}
	const own = `mcm_driver_kept_parts{class="a",class_namespace="ns"} 1`
	const foreign = `mcm_driver_waiting_machines{class="a",class_namespace="other"} 1`
	isGone := WatchClasses(t.Context(), cluster, "ns")
	expect := func(want bool) {
		t.Helper()
		var page string
		err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			page = pageOf(peer{text: own + "\n" + foreign + "\n"}, isGone).Body.String()
			// A class that never existed shows that the list has been read, and the second request is the watch.
			return isGone("ns", "never") && len(cluster.Actions()) > 1 && strings.Contains(page, own) == want, nil
		})
		if err != nil || !strings.Contains(page, foreign) {
			t.Fatalf("want the class's series: %t, in\n%s", want, page)
		}
	}
	expect(true)
	if err := cluster.Tracker().Delete(classes, "ns", "a"); err != nil {
		t.Fatal(err)
	}
	expect(false)
}

func TestThePageOutlivesTheDriver(t *testing.T) {
	const failures = `mcm_misc_scrape_failure_total{binary="machine-controller-manager-provider",kind="driver"} `
	expectOnPage(t, peer{err: errors.New("gone")}, failures)
	expectOnPage(t, peer{text: "not a metric {"}, failures)
}
