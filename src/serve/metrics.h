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

namespace walnut::serve {

// Each returns a metric with one value and no labels, and puts "walnut_" before its name.
prometheus::MetricFamily CounterMetric(std::string_view name, std::string_view help, int64_t value);
prometheus::MetricFamily GaugeMetric(std::string_view name, std::string_view help, int64_t value);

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

 private:
  struct Series {
    std::map<int, int64_t> statuses;
    prometheus::Histogram seconds{
        {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0}};
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, Series> series_;  // The key is the route and the method.
};

}  // namespace walnut::serve
