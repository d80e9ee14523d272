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

	"github.com/gardener/machine-controller-manager/pkg/handlers"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc"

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

func expectOnPage(t *testing.T, driver peer, lines ...string) {
	t.Helper()
	before := prometheus.DefaultGatherer
	defer func() { prometheus.DefaultGatherer = before }()
	PublishMetrics(driver)
	page := get(promhttp.Handler())
	for _, line := range append(lines, "go_goroutines ") {
		if page.Code != http.StatusOK || !strings.Contains(page.Body.String(), "\n"+line) {
			t.Errorf("%d: no %q in\n%s", page.Code, line, page.Body)
		}
	}
}

func TestTheDriversSeriesJoinTheControllers(t *testing.T) {
	const requests = `mcm_cloud_api_requests_total{provider="openstack",service="nova"} 7`
	const held = `mcm_driver_classes_on_hold{provider="openstack"} 1`
	text := "# TYPE mcm_cloud_api_requests_total counter\n" + requests + "\n" + held + "\n" +
		"# TYPE mcm_driver_held_creates_total counter\n" + // as yet without a series
		"go_goroutines 1\n" // a name of the controller's
	expectOnPage(t, peer{text: text}, requests, held)
}

func TestThePageOutlivesTheDriver(t *testing.T) {
	const failures = `mcm_misc_scrape_failure_total{binary="machine-controller-manager-provider",kind="driver"} `
	expectOnPage(t, peer{err: errors.New("gone")}, failures)
	expectOnPage(t, peer{text: "not a metric {"}, failures)
}
