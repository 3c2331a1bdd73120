#include "serve/metrics.h"

#include <fmt/core.h>

#include <algorithm>

namespace walnut::serve {
namespace {

std::string Heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP walnut_{0} {2}\n# TYPE walnut_{0} {1}\n", name, type, help);
}

}  // namespace

void AppendMetric(std::string_view name, std::string_view help, int64_t value, std::string& out) {
  out += Heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
  out += fmt::format("walnut_{} {}\n", name, value);
}

void RequestMetrics::Record(std::string_view method, std::string_view route, int status,
                            std::chrono::duration<double> time) {
  const std::lock_guard lock(mutex_);
  Series& series = series_[{route, method}];
  ++series.statuses[status];
  ++series.buckets[std::ranges::lower_bound(kBounds, time.count()) - kBounds.begin()];
  series.seconds += time.count();
}

void RequestMetrics::AppendTo(std::string& out) const {
  out += Heading("requests_total", "counter", "Requests answered.");
  std::string times = Heading("request_duration_seconds", "histogram", "From a request's arrival to its answer.");
  const std::lock_guard lock(mutex_);
  for (const auto& [key, series] : series_) {
    const std::string labels = fmt::format(R"(method="{}",route="{}")", key.second, key.first);
    for (const auto& [status, count] : series.statuses) {
      out += fmt::format("walnut_requests_total{{{},status=\"{}\"}} {}\n", labels, status, count);
    }
    int64_t count = 0;
    for (size_t i = 0; i < series.buckets.size(); ++i) {
      count += series.buckets[i];
      times += fmt::format("walnut_request_duration_seconds_bucket{{{},le=\"{}\"}} {}\n", labels,
                           i < kBounds.size() ? fmt::format("{}", kBounds[i]) : "+Inf", count);
    }
    times += fmt::format("walnut_request_duration_seconds_sum{{{}}} {}\n", labels, series.seconds);
    times += fmt::format("walnut_request_duration_seconds_count{{{}}} {}\n", labels, count);
  }
  out += times;
}

}  // namespace walnut::serve
