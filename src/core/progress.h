#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "walnut/runtime.h"

namespace walnut {

// A stretch of long work, reported to the RunScope of the thread that makes it. A stage begun inside another is not
// shown, so a search that fits many models is one bar; it still lets the user cancel.
class Stage {
 public:
  // `total` is in any unit, or zero if unknown.
  Stage(std::string name, int64_t total);
  ~Stage();
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  // Any thread may call this. Throws Cancelled if the user wants to stop.
  void Advance(int64_t amount = 1);

 private:
  void Report();

  std::string name_;
  int64_t total_;
  std::atomic<int64_t> done_ = 0;
  const RunOptions* options_;
  std::chrono::steady_clock::time_point next_report_;
};

// Lets the user cancel work that has no Stage at hand. Cheap, and does nothing on a worker thread or outside a stage.
void CheckCancelled();

}  // namespace walnut
