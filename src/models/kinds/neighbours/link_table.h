// A short list of weighted links for each row, such as each item's nearest items.
#pragma once

#include <cstdint>
#include <span>

#include "core/buffer.h"
#include "core/function_ref.h"
#include "models/model_part.h"
#include "models/scorer.h"

namespace walnut::models::neighbours {

// A weight is stored as a 16-bit multiple of this, so it lies below 8.
inline constexpr float kWeightUnit = 1.0F / 8192;

// One row's links, in ascending order of their targets.
struct Links {
  std::span<const int32_t> targets;
  std::span<const uint16_t> units;

  int64_t size() const { return std::ssize(targets); }
  float weight(int64_t link) const { return static_cast<float>(units[link]) * kWeightUnit; }

  // Returns zero if there is no such link.
  float WeightTo(int32_t target) const;
};

// A link takes six bytes. The table is immutable, copies share it, and it may lie in a mapped file.
class LinkTable {
 public:
  LinkTable() = default;

  // Calls `links_of` for each of the rows, in parallel. Links whose weights round to zero are dropped.
  LinkTable(int32_t rows, FunctionRef<ItemList(int32_t)> links_of);

  // Requires that the table has `rows` rows, whose targets lie in [0, targets).
  static LinkTable Load(const PartReader& part, int32_t rows, int32_t targets);
  void Save(PartWriter part) const;

  int32_t rows() const { return static_cast<int32_t>(offsets_.size()) - 1; }

  Links Of(int32_t row) const {
    const int64_t size = offsets_[row + 1] - offsets_[row];
    return {targets_.span().subspan(offsets_[row], size), units_.span().subspan(offsets_[row], size)};
  }

  // Calls visit(i, Of(rows[i])) for each i in turn. Scattered rows are seldom in the cache, so it fetches ahead.
  template <typename Visit>
  void ForEach(std::span<const int32_t> rows, const Visit& visit) const {
    constexpr size_t kAhead = 3;
    for (size_t i = 0; i < rows.size() + kAhead; ++i) {
      if (i < rows.size()) Fetch(rows[i]);
      if (i >= kAhead) visit(i - kAhead, Of(rows[i - kAhead]));
    }
  }

 private:
  void Fetch(int32_t row) const;

  SharedArray<int64_t> offsets_;
  SharedArray<int32_t> targets_;
  SharedArray<uint16_t> units_;
};

}  // namespace walnut::models::neighbours
