#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "serve/measure/answer_id.h"
#include "serve/measure/tally.h"

namespace walnut::serve {

// Counts answers, clicks and conversions by model, route and source. Each model has a slot, and a new model takes the
// slot that has been idle the longest. Any thread may call any method.
class AnswerCounts {
 public:
  struct Row {
    uint64_t model = 0;  // Its fingerprint.
    ListRoute route = ListRoute::kRecommend;
    Source source = Source::kModel;
    Tally tally;
    int64_t empty = 0;  // The answers whose list had no entry.
  };

  // Returns the slot of the model with this fingerprint, for the answer with this serial number. Only a model's first
  // answer takes a lock.
  uint8_t SlotFor(uint64_t model, uint64_t serial);

  void CountAnswer(const AnswerId& id, bool is_empty);

  // Adds clicks and conversions to an answer's row. Returns false if its model has lost its slot since.
  bool Credit(const AnswerId& id, const Tally& credit);

  // Returns the rows that have an answer.
  std::vector<Row> Rows() const;

 private:
  struct Cell {
    SharedTally tally;
    std::atomic<int64_t> empty = 0;
  };

  struct Slot {
    std::atomic<uint64_t> last_serial = 0;
    uint64_t former_serial = 0;  // The last answer of the model that had the slot before.
    std::array<Cell, kListRouteNames.size() * AnswerId::kSources> cells;
  };

  size_t Find(uint64_t model) const;  // Returns kModelSlots if the model has no slot.
  Cell& CellOf(const AnswerId& id);

  mutable std::mutex mutex_;  // Keeps a slot from changing hands.
  std::array<std::atomic<uint64_t>, AnswerId::kModelSlots> models_ = {};
  std::array<Slot, AnswerId::kModelSlots> slots_;
};

}  // namespace walnut::serve
