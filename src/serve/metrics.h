// Counts, and their text for Prometheus.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace walnut::serve {

// A name that ends in "_total" is a counter's, and any other a gauge's.
void AppendMetric(std::string_view name, std::string_view help, int64_t value, std::string& out);

// Any thread may call any method.
class RequestMetrics {
 public:
  // `method` and `route` are from the table of routes: never a client's text, so the series are few and hold no id.
  void Record(std::string_view method, std::string_view route, int status, std::chrono::duration<double> time);

  void AppendTo(std::string& out) const;

 private:
  static constexpr std::array kBounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025,
                                         0.05,   0.1,     0.25,   0.5,   1.0,    2.5,   10.0};

  struct Series {
    std::map<int, int64_t> statuses;
    std::array<int64_t, kBounds.size() + 1> buckets = {};  // Each without those below it.
    double seconds = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, Series> series_;
};

}  // namespace walnut::serve
