#include "core/progress.h"

#include <utility>

#include "core/errors.h"
#include "core/run_scope.h"

namespace walnut {
namespace {

constexpr std::chrono::milliseconds kReportInterval(50);

thread_local Stage* outermost_stage = nullptr;

}  // namespace

Stage::Stage(std::string name, int64_t total) : name_(std::move(name)), total_(total), options_(CurrentRunOptions()) {
  if (outermost_stage != nullptr) return;
  Report();
  outermost_stage = this;
}

Stage::~Stage() {
  if (outermost_stage == this) outermost_stage = nullptr;
}

void Stage::Advance(int64_t amount) {
  done_.fetch_add(amount, std::memory_order_relaxed);
  if (outermost_stage != nullptr) outermost_stage->Report();
}

void Stage::Report() {
  if (options_ == nullptr || !options_->progress) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_report_) return;
  next_report_ = now + kReportInterval;
  if (!options_->progress({.stage = name_, .done = done_.load(std::memory_order_relaxed), .total = total_})) {
    throw Cancelled("stopped while {}", name_);
  }
}

void CheckCancelled() {
  if (outermost_stage != nullptr) outermost_stage->Advance(0);
}

}  // namespace walnut
