#include "serve/measure/answer_counts.h"

#include <algorithm>

namespace walnut::serve {

size_t AnswerCounts::Find(uint64_t model) const {
  return std::ranges::find(models_, model, [](const auto& held) { return held.load(); }) - models_.begin();
}

AnswerCounts::Cell& AnswerCounts::CellOf(const AnswerId& id) {
  return slots_[id.model_slot]
      .cells[static_cast<size_t>(id.route) * AnswerId::kSources + static_cast<size_t>(id.source)];
}

uint8_t AnswerCounts::SlotFor(uint64_t model, uint64_t serial) {
  if (const size_t found = Find(model); found < slots_.size()) {
    slots_[found].last_serial.store(serial, std::memory_order_relaxed);
    return found;
  }
  const std::lock_guard lock(mutex_);
  if (const size_t found = Find(model); found < slots_.size()) return found;  // Another thread was first.
  const size_t idlest =
      std::ranges::min_element(slots_, {}, [](const Slot& slot) { return slot.last_serial.load(); }) - slots_.begin();
  Slot& slot = slots_[idlest];
  for (Cell& cell : slot.cells) {
    cell.tally.Clear();
    cell.empty = 0;
  }
  slot.former_serial = slot.last_serial.exchange(serial);
  models_[idlest] = model;
  return idlest;
}

void AnswerCounts::CountAnswer(const AnswerId& id, bool is_empty) {
  Cell& cell = CellOf(id);
  cell.tally.Add({.answers = 1});
  if (is_empty) ++cell.empty;
}

bool AnswerCounts::Credit(const AnswerId& id, const Tally& credit) {
  const std::lock_guard lock(mutex_);
  if (id.serial <= slots_[id.model_slot].former_serial) return false;
  CellOf(id).tally.Add(credit);
  return true;
}

std::vector<AnswerCounts::Row> AnswerCounts::Rows() const {
  std::vector<Row> rows;
  const std::lock_guard lock(mutex_);
  for (size_t slot = 0; slot < slots_.size(); ++slot) {
    for (size_t i = 0; i < slots_[slot].cells.size(); ++i) {
      const Cell& cell = slots_[slot].cells[i];
      const int64_t empty = cell.empty;
      const Tally tally = cell.tally.Read();
      if (tally.answers == 0) continue;
      rows.push_back({models_[slot], static_cast<ListRoute>(i / AnswerId::kSources),
                      static_cast<Source>(i % AnswerId::kSources), tally, empty});
    }
  }
  return rows;
}

}  // namespace walnut::serve
