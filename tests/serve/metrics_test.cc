#include "serve/metrics.h"

#include <gmock/gmock.h>

namespace walnut::serve {
namespace {

TEST(MetricsText, PrintsLargeCountsInFull) {
  EXPECT_EQ(MetricsText({CounterMetric("events_total", "Events.", 123'456'789'012),
                         GaugeMetric("bytes", "Size.", 256'000'000)}),
            "# HELP walnut_events_total Events.\n# TYPE walnut_events_total counter\nwalnut_events_total 123456789012\n"
            "# HELP walnut_bytes Size.\n# TYPE walnut_bytes gauge\nwalnut_bytes 256000000\n");
}

TEST(RequestMetrics, AreDeclaredBeforeTheFirstRequest) {
  EXPECT_THAT(MetricsText(RequestMetrics().Collect()),
              testing::AllOf(testing::HasSubstr("# TYPE walnut_requests_total counter\n"),
                             testing::HasSubstr("# TYPE walnut_request_duration_seconds histogram\n")));
}

// Prometheus compares labels as text, so another spelling of a bound would start a new series.
TEST(RequestMetrics, KeepTheSpellingOfTheirBounds) {
  RequestMetrics metrics;
  metrics.Record("GET", "/", 200, std::chrono::duration<double>(0.25));
  const std::string text = MetricsText(metrics.Collect());
  const auto expect_buckets = [&](std::initializer_list<std::string> bounds, const char* count) {
    for (const std::string& bound : bounds) {
      EXPECT_THAT(text, testing::HasSubstr("_bucket{method=\"GET\",route=\"/\",le=\"" + bound + "\"} " + count + "\n"));
    }
  };
  expect_buckets({"0.0001", "0.00025", "0.0005", "0.001", "0.0025", "0.005", "0.01", "0.025", "0.05", "0.1"}, "0");
  expect_buckets({"0.25", "0.5", "1", "2.5", "10", "+Inf"}, "1");
  EXPECT_THAT(text, testing::HasSubstr("_sum{method=\"GET\",route=\"/\"} 0.25\n"));
  EXPECT_THAT(text, testing::HasSubstr("walnut_requests_total{method=\"GET\",route=\"/\",status=\"200\"} 1\n"));
}

}  // namespace
}  // namespace walnut::serve
