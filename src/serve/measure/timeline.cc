#include "serve/measure/timeline.h"

#include <algorithm>

namespace walnut::serve {
namespace {

Timeline::Point Between(const Timeline::Reading& start, const Timeline::Reading& end) {
  return {.end = end.time,
          .seconds = end.time - start.time,
          .traffic = end.traffic.Since(start.traffic),
          .tally = {.answers = end.answers - start.answers},
          .fallbacks = end.fallbacks - start.fallbacks,
          .empty = end.empty - start.empty};
}

}  // namespace

void Timeline::Advance(const Reading& now) {
  const std::lock_guard lock(mutex_);
  steps_.push_back({.start = now});
  if (steps_.size() > kMostSteps + 1) steps_.pop_front();
}

void Timeline::Credit(uint64_t serial, const Tally& credit) {
  const std::lock_guard lock(mutex_);
  const auto later = std::ranges::partition_point(
      steps_, [&](const Step& step) { return static_cast<uint64_t>(step.start.answers) < serial; });
  if (later != steps_.begin()) std::prev(later)->credit += credit;
}

std::vector<Timeline::Point> Timeline::Points(double seconds, const Reading& now) const {
  const std::lock_guard lock(mutex_);
  const auto first_after = [&](double time) -> size_t {
    return std::ranges::partition_point(steps_, [&](const Step& step) { return step.start.time <= time; }) -
           steps_.begin();
  };
  const size_t last = first_after(now.time);  // Another step may have begun since the caller's reading.
  const size_t first = std::max<size_t>(first_after(now.time - seconds), 1) - 1;
  const size_t stride = std::max<size_t>(1, (last - first + kMostPoints - 2) / kMostPoints);

  std::vector<Point> points;
  for (size_t begin = first, end = 0; begin < last; begin = end) {
    // The current step may have only just begun, so it joins the point before it.
    end = begin + stride + 1 < last ? begin + stride : last;
    points.push_back(Between(steps_[begin].start, end < last ? steps_[end].start : now));
    for (size_t step = begin; step < end; ++step) points.back().tally += steps_[step].credit;
  }
  return points;
}

}  // namespace walnut::serve
