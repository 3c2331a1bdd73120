#include "serve/metrics.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>

namespace walnut::serve {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;

constexpr std::array<std::string_view, 9> kRoutesOfMonitors = {
    "/",         "/healthz",     "/metrics",  "/openapi.json", "/v1/measurements",
    "/v1/model", "/v1/timeline", "/v1/trial", "/v1/versions"};

MetricFamily FamilyOf(MetricType type, std::string_view name, std::string_view help) {
  return {.name = "walnut_" + std::string(name), .help = std::string(help), .type = type};
}

}  // namespace

MetricFamily CounterMetric(std::string_view name, std::string_view help, const std::vector<MetricSample>& samples) {
  MetricFamily family = FamilyOf(MetricType::Counter, name, help);
  for (const MetricSample& sample : samples)
    family.metric.push_back({.label = sample.labels, .counter = {sample.value}});
  return family;
}

MetricFamily GaugeMetric(std::string_view name, std::string_view help, const std::vector<MetricSample>& samples) {
  MetricFamily family = FamilyOf(MetricType::Gauge, name, help);
  for (const MetricSample& sample : samples) family.metric.push_back({.label = sample.labels, .gauge = {sample.value}});
  return family;
}

MetricFamily CounterMetric(std::string_view name, std::string_view help, int64_t value) {
  return CounterMetric(name, help, {MetricSample{.value = static_cast<double>(value)}});
}

MetricFamily GaugeMetric(std::string_view name, std::string_view help, int64_t value) {
  return GaugeMetric(name, help, {MetricSample{.value = static_cast<double>(value)}});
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

Traffic RequestMetrics::traffic() const {
  Traffic traffic;
  const std::lock_guard lock(mutex_);
  for (const auto& [key, series] : series_) {
    if (std::ranges::count(kRoutesOfMonitors, key.first) > 0) continue;
    const std::vector<ClientMetric::Bucket> buckets = series.seconds.Collect().histogram.bucket;
    for (size_t i = 0; i < traffic.within.size(); ++i) traffic.within[i] += buckets[i].cumulative_count;
    for (const auto& [status, count] : series.statuses) traffic.errors += status >= 500 ? count : 0;
  }
  return traffic;
}

}  // namespace walnut::serve
