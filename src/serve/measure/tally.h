// Counts of answers, and of what came of them.
#pragma once

#include <atomic>
#include <cstdint>

namespace walnut::serve {

struct Tally {
  int64_t answers = 0;
  int64_t clicks = 0;       // The answers that led to a click.
  int64_t conversions = 0;  // Those of them that led to a conversion.

  Tally& operator+=(const Tally& more) {
    answers += more.answers;
    clicks += more.clicks;
    conversions += more.conversions;
    return *this;
  }

  bool operator==(const Tally&) const = default;
};

// A Tally that any thread may add to without a lock.
class SharedTally {
 public:
  void Add(const Tally& more) {
    if (more.answers != 0) answers_ += more.answers;
    if (more.clicks != 0) clicks_ += more.clicks;
    if (more.conversions != 0) conversions_ += more.conversions;
  }

  // Reads in the opposite order to Add, so that it never sees a click without its answer.
  Tally Read() const {
    const int64_t conversions = conversions_;
    const int64_t clicks = clicks_;
    return {answers_, clicks, conversions};
  }

  void Clear() { answers_ = clicks_ = conversions_ = 0; }

 private:
  std::atomic<int64_t> answers_ = 0;
  std::atomic<int64_t> clicks_ = 0;
  std::atomic<int64_t> conversions_ = 0;
};

}  // namespace walnut::serve
