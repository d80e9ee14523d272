package monitor

import (
	"context"
	"slices"
	"strings"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/metrics"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"google.golang.org/grpc"
	"k8s.io/klog/v2"

	"mcm-driver/bridge/internal/generated/driverv1"
)

// PublishMetrics adds the driver's series to /metrics, fetching them at each scrape. Call it before the controller
// starts. Upstream's own mcm_cloud_api_* collectors stay registered, but nothing fills them, so the names do not clash.
func PublishMetrics(conn grpc.ClientConnInterface, isGone IsGone) {
	client := driverv1.NewMetricsServiceClient(conn)
	driver := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := fetch(client)
		if err != nil {
			// Returning the error would take the controller's series off the page too, just when they are needed.
			klog.Errorf("Cannot read the driver's metrics: %v", err)
			metrics.ScrapeFailedCounter.WithLabelValues("driver").Inc()
		}
		for _, family := range families {
			family.Metric = slices.DeleteFunc(family.Metric, func(series *dto.Metric) bool {
				class := label(series, "class")
				return class != "" && isGone(label(series, "class_namespace"), class)
			})
		}
		return families, nil
	})
	prometheus.DefaultGatherer = prometheus.Gatherers{driver, prometheus.DefaultGatherer}
}

func label(series *dto.Metric, name string) string {
	for _, pair := range series.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

func fetch(client driverv1.MetricsServiceClient) ([]*dto.MetricFamily, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	response, err := client.GetMetrics(ctx, &driverv1.GetMetricsRequest{})
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	byName, err := parser.TextToMetricFamilies(strings.NewReader(response.GetText()))
	if err != nil {
		return nil, err
	}
	var families []*dto.MetricFamily
	for name, family := range byName {
		// The controller may export any other name too, such as process_open_fds, and a duplicate fails the scrape.
		if strings.HasPrefix(name, "mcm_cloud_api_") || strings.HasPrefix(name, "mcm_driver_") {
			families = append(families, family)
		}
	}
	return families, nil
}
