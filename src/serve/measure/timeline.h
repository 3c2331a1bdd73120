// The server's last day in steps of a few seconds, from which the dashboard draws its plots.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "serve/measure/tally.h"
#include "serve/measure/traffic.h"

namespace walnut::serve {

// Any thread may call any method.
class Timeline {
 public:
  static constexpr std::chrono::seconds kStep{10};
  static constexpr size_t kMostSteps = std::chrono::hours(24) / kStep;
  static constexpr size_t kMostPoints = 120;

  // The server's counters at one moment. None of them ever falls.
  struct Reading {
    double time = 0;  // In seconds since 1970.
    Traffic traffic;
    int64_t answers = 0;  // This is also the serial number of the latest answer.
    int64_t fallbacks = 0;
    int64_t empty = 0;
  };

  // What happened between two readings. A click belongs to the time of its answer, so no rate exceeds 1.
  struct Point {
    double end = 0;
    double seconds = 0;
    Traffic traffic;
    Tally tally;
    int64_t fallbacks = 0;
    int64_t empty = 0;
  };

  explicit Timeline(double start) : steps_{{.start = {.time = start}}} {}

  // Ends the current step and begins the next.
  void Advance(const Reading& now);

  // Adds clicks and conversions to the step in which this answer was given, if that is still kept.
  void Credit(uint64_t serial, const Tally& credit);

  // Returns at most kMostPoints, oldest first, that cover about `seconds` and end `now`.
  std::vector<Point> Points(double seconds, const Reading& now) const;

 private:
  struct Step {
    Reading start;
    Tally credit;
  };

  mutable std::mutex mutex_;
  std::deque<Step> steps_;  // The last one has not ended yet.
};

}  // namespace walnut::serve
