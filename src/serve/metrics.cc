#include "serve/metrics.h"

#include <prometheus/text_serializer.h>

namespace walnut::serve {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

MetricFamily FamilyOf(MetricType type, std::string_view name, std::string_view help,
                      std::vector<ClientMetric> series = {}) {
  return {.name = "walnut_" + std::string(name), .help = std::string(help), .type = type, .metric = std::move(series)};
}

}  // namespace

MetricFamily CounterMetric(std::string_view name, std::string_view help, int64_t value) {
  return FamilyOf(MetricType::Counter, name, help, {{.counter = {static_cast<double>(value)}}});
}

MetricFamily GaugeMetric(std::string_view name, std::string_view help, int64_t value) {
  return FamilyOf(MetricType::Gauge, name, help, {{.gauge = {static_cast<double>(value)}}});
}

std::string MetricsText(const std::vector<MetricFamily>& metrics) {
  return prometheus::TextSerializer().Serialize(metrics);
}

void RequestMetrics::Record(std::string_view method, std::string_view route, int status,
                            std::chrono::duration<double> time) {
  const std::lock_guard lock(mutex_);
  Series& series = series_[{route, method}];
  ++series.statuses[status];
  series.seconds.Observe(time.count());
}

std::vector<MetricFamily> RequestMetrics::Collect() const {
  MetricFamily requests = FamilyOf(MetricType::Counter, "requests_total", "Requests answered.");
  MetricFamily durations =
      FamilyOf(MetricType::Histogram, "request_duration_seconds", "From a request's arrival to its answer.");
  const std::lock_guard lock(mutex_);
  for (const auto& [key, series] : series_) {
    const ClientMetric::Label route = {"route", std::string(key.first)};
    const ClientMetric::Label method = {"method", std::string(key.second)};
    for (const auto& [status, count] : series.statuses) {
      requests.metric.push_back(
          {.label = {method, route, {"status", std::to_string(status)}}, .counter = {static_cast<double>(count)}});
    }
    durations.metric.push_back({.label = {method, route}, .histogram = series.seconds.Collect().histogram});
  }
  return {std::move(requests), std::move(durations)};
}

}  // namespace walnut::serve
