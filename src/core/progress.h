// Progress reports and cancellation for long work.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "walnut/runtime.h"

namespace walnut {

// One stage of long work. It reports progress to the RunScope of the thread that constructs it. A stage that is nested
// in another is not shown, so a search that fits many models has one progress bar. A nested stage still lets the user
// cancel.
class Stage {
 public:
  // `total` is the amount of work in any unit, or zero if that is unknown.
  Stage(std::string name, int64_t total);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  // Records `amount` more work as done. Any thread may call this. Throws Cancelled if the user wants to stop.
  void Advance(int64_t amount = 1);

 private:
  void Report();

  std::string name_;
  int64_t total_;
  std::atomic<int64_t> done_ = 0;
  const RunOptions* options_;
  std::chrono::steady_clock::time_point next_report_;
};

// Throws Cancelled if the user wants to stop, for code that has no Stage at hand. The check is cheap, and does nothing
// on a worker thread or outside a stage.
void CheckCancelled();

}  // namespace walnut
