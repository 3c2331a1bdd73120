// Collects what GET /metrics reports, in the types of prometheus-cpp.
#pragma once

#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "serve/measure/traffic.h"

namespace walnut::serve {

// Each returns a metric with one value and no labels, and puts "walnut_" before its name.
prometheus::MetricFamily CounterMetric(std::string_view name, std::string_view help, int64_t value);
prometheus::MetricFamily GaugeMetric(std::string_view name, std::string_view help, int64_t value);

// One value of a metric that has labels, or that is not a whole number.
struct MetricSample {
  std::vector<prometheus::ClientMetric::Label> labels;
  double value = 0;
};

prometheus::MetricFamily CounterMetric(std::string_view name, std::string_view help,
                                       const std::vector<MetricSample>& samples);
prometheus::MetricFamily GaugeMetric(std::string_view name, std::string_view help,
                                     const std::vector<MetricSample>& samples);

// Returns the metrics in Prometheus' text format.
std::string MetricsText(const std::vector<prometheus::MetricFamily>& metrics);

// Counts and times the requests of each route. Any thread may call any method.
class RequestMetrics {
 public:
  // `method` and `route` must outlive this object. They come from the table of routes and never from a client, so the
  // series are few and contain no id.
  void Record(std::string_view method, std::string_view route, int status, std::chrono::duration<double> time);

  // Returns the counter of requests and the histogram of their durations, even before the first request.
  std::vector<prometheus::MetricFamily> Collect() const;

  // Sums over all routes but those that report on the server, which monitors and the dashboard keep asking.
  Traffic traffic() const;

 private:
  struct Series {
    std::map<int, int64_t> statuses;
    prometheus::Histogram seconds{std::vector(kDurationBounds.begin(), kDurationBounds.end())};
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, Series> series_;  // The key is the route and the method.
};

}  // namespace walnut::serve
