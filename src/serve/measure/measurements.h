// All that the server measures of its own lists.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "serve/measure/answer_counts.h"
#include "serve/measure/answer_id.h"
#include "serve/measure/credit_ledger.h"
#include "serve/measure/ticker.h"
#include "serve/measure/timeline.h"
#include "serve/measure/trial.h"
#include "serve/metrics.h"
#include "serve/options.h"

namespace walnut::serve {

// How many items the clients have named, and how many of those the model lacked.
struct NamedItems {
  std::atomic<int64_t> all = 0;
  std::atomic<int64_t> unknown = 0;

  void Add(int64_t named, int64_t lacked) {
    if (named > 0) all += named;
    if (lacked > 0) unknown += lacked;
  }
};

// Its memory is bounded, and only a trial's counts outlive the process. Any thread may call any method.
class Measurements {
 public:
  struct Answer {
    uint64_t model = 0;  // Its fingerprint.
    ListRoute route = ListRoute::kRecommend;
    Source source = Source::kModel;
    bool is_empty = false;
    std::optional<uint16_t> group;  // The user's group, if the answer is part of a trial.
  };

  // The events whose answer's id could not be credited.
  struct Uncounted {
    int64_t unknown = 0;  // The id is mistyped, or comes from another process.
    int64_t expired = 0;
  };

  // Both arguments must outlive this object.
  Measurements(const ServeOptions& options, const RequestMetrics& requests);
  ~Measurements();

  // Counts an answer and returns its id. It neither locks nor allocates.
  AnswerIdCodec::Text CountAnswer(const Answer& answer);

  // Credits an event of this type to the answer that it names. Returns false if the id is unknown or has expired.
  bool CountEvent(std::string_view answer_id, std::string_view type);

  // Requires a trial. It starts again if it had another candidate.
  void SetCandidate(uint64_t fingerprint);

  const Trial* trial() const { return trial_ ? &*trial_ : nullptr; }
  std::vector<AnswerCounts::Row> rows() const { return counts_.Rows(); }
  std::vector<Timeline::Point> Points(double seconds) const { return timeline_.Points(seconds, Read()); }
  Uncounted uncounted() const { return {unknown_ids_, expired_ids_}; }
  double start_time() const { return start_time_; }  // In seconds since 1970.

  NamedItems items_in_events;
  NamedItems items_in_questions;

 private:
  Timeline::Reading Read() const;
  void Tick();

  const ServeOptions& options_;
  const RequestMetrics& requests_;
  const double start_time_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  // Each process draws its own key. It has not counted another's answers, so it must not count their clicks.
  const AnswerIdCodec codec_;

  std::atomic<int64_t> answers_ = 0;
  std::atomic<int64_t> fallbacks_ = 0;
  std::atomic<int64_t> empty_ = 0;
  std::atomic<int64_t> unknown_ids_ = 0;
  std::atomic<int64_t> expired_ids_ = 0;
  AnswerCounts counts_;
  Timeline timeline_{start_time_};
  std::optional<Trial> trial_;

  std::mutex ledger_mutex_;
  CreditLedger ledger_;

  int64_t ticks_ = 0;
  Ticker ticker_{Timeline::kStep, [this] { Tick(); }};
};

}  // namespace walnut::serve
