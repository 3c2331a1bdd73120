// A map from rows to values, for summing a few thousand contributions to the rows of a large catalogue.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace walnut {

// A lookup is one read of a table that has a slot number for every row. A thread keeps its tables from one map to the
// next, and a map clears only the slots that it used, so its cost does not grow with the number of rows.
//
// The slots are numbered from 1, in the order in which their rows were added. Slot 0 stands for every absent row.
template <typename T>
class SparseMap {
 public:
  // Takes the rows [0, rows).
  explicit SparseMap(int64_t rows) {
    std::vector<Tables>& spare = SpareTables();
    if (spare.empty()) spare.emplace_back();
    tables_ = std::move(spare.back());
    spare.pop_back();
    if (std::ssize(tables_.slots) < rows) tables_.slots.resize(rows);
  }

  ~SparseMap() {
    for (const int32_t row : rows()) tables_.slots[row] = 0;
    std::fill_n(tables_.values.begin() + 1, size_, T());
    SpareTables().push_back(std::move(tables_));
  }

  SparseMap(const SparseMap&) = delete;
  SparseMap& operator=(const SparseMap&) = delete;

  // Adds the row with the value T() if it is absent. Whether it is follows no pattern, so this does not branch on it.
  T& operator[](int32_t row) {
    if (size_ + 1 == std::ssize(tables_.rows)) [[unlikely]] {
      Grow();
    }
    const int64_t is_new = tables_.slots[row] == 0;
    size_ += is_new;
    const int32_t slot = tables_.slots[row] |= static_cast<int32_t>(size_ & -is_new);
    tables_.rows[slot] = row;
    return tables_.values[slot];
  }

  int32_t SlotOf(int32_t row) const { return tables_.slots[row]; }
  bool Has(int32_t row) const { return SlotOf(row) != 0; }

  // Returns T() for an absent row.
  const T& Get(int32_t row) const { return tables_.values[SlotOf(row)]; }

  // These two are in the order of the slots.
  int64_t size() const { return size_; }
  std::span<const int32_t> rows() const { return std::span(tables_.rows).subspan(1, size_); }
  std::span<const T> values() const { return std::span(tables_.values).subspan(1, size_); }

 private:
  struct Tables {
    std::vector<int32_t> slots;                           // By row.
    std::vector<int32_t> rows = std::vector<int32_t>(1);  // By slot.
    std::vector<T> values = std::vector<T>(1);            // By slot.
  };

  static std::vector<Tables>& SpareTables() {
    thread_local std::vector<Tables> spare;
    return spare;
  }

  void Grow() {
    tables_.values.resize(2 * tables_.rows.size());
    tables_.rows.resize(tables_.values.size());
  }

  Tables tables_ = {.rows = {}, .values = {}};
  int64_t size_ = 0;
};

}  // namespace walnut
