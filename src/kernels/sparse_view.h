// Non-owning views of a sparse matrix whose entries each have a weight and a value.
#pragma once

#include <cstdint>
#include <span>

namespace walnut::kernels {

// The observed entries of one row of a sparse matrix, in any order.
struct SparseRow {
  std::span<const int32_t> columns;
  std::span<const float> weights;  // w_e. Empty means that all are 1.
  std::span<const float> values;   // a_e. Empty means that all are 1.

  int64_t size() const { return static_cast<int64_t>(columns.size()); }
  float weight(int64_t entry) const { return weights.empty() ? 1.0F : weights[entry]; }
  float value(int64_t entry) const { return values.empty() ? 1.0F : values[entry]; }
};

// A matrix in compressed sparse row (CSR) form. Row i has the entries [offsets[i], offsets[i + 1]).
struct SparseView {
  std::span<const int64_t> offsets;
  std::span<const int32_t> columns;
  std::span<const float> weights;
  std::span<const float> values;

  int64_t rows() const { return offsets.empty() ? 0 : static_cast<int64_t>(offsets.size()) - 1; }
  int64_t entries() const { return offsets.empty() ? 0 : offsets.back() - offsets.front(); }

  SparseRow Row(int64_t row) const {
    const auto slice = [&](auto all) {
      return all.empty() ? all : all.subspan(offsets[row], offsets[row + 1] - offsets[row]);
    };
    return {slice(columns), slice(weights), slice(values)};
  }

  // Returns a view of the rows [begin, end).
  SparseView Rows(int64_t begin, int64_t end) const {
    return {offsets.subspan(begin, end - begin + 1), columns, weights, values};
  }
};

}  // namespace walnut::kernels
