// The top-K screen for a few queries at a time, which reads the index of int8_items.h. Its error bounds are strict, so
// like screen.h it affects only the time and never the result.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/function_ref.h"
#include "kernels/int8_items.h"
#include "walnut/view.h"

namespace walnut::kernels {

// Screens blocks of items against a few queries. It borrows the items, and each thread needs its own Int8Screen.
class Int8Screen {
 public:
  // Receives a query's number and the rows that passed for it.
  using Passed = FunctionRef<void(int64_t query, std::span<const int32_t> rows)>;

  Int8Screen(const Int8Items& items, MatrixView<const float> queries);

  // Screens a block, and prefetches the block `next`. An item passes for the query q unless their Dot is certainly
  // below the threshold bars[q]. From call to call, the block must rise and no threshold may fall.
  void Screen(int64_t block, int64_t next, std::span<const float> bars, Passed passed);

  // Screens chosen rows for one query by their lengths alone, and returns those that pass, which it writes to `room`.
  // Requires that Screen has not been called.
  std::span<const int32_t> LongEnough(int64_t query, float bar, std::span<const int32_t> rows,
                                      std::span<int32_t> room) const;

  // Whether no item of a later block can pass for any query.
  bool is_finished() const { return open_.empty(); }

 private:
  // An item's score is at most `base` plus the lower of two bounds on the part that comes from its offset:
  // length · the block's reach, and (its int8 product with the query + margin) · its scale.
  struct Query {
    int64_t number;
    double base;
    float length;
    float margin;

    float BarForOffsets(float bar) const { return static_cast<float>(bar - base); }
  };

  void CloseQueriesBeyond(float reach, std::span<const float> bars);
  void Multiply(const Int8Items::Block& block, const Int8Items::Block& next);

  const Int8Items& items_;
  std::vector<Query> open_;  // Those for which an item may still pass. Each has the same row in the members below.
  Matrix<int8_t> values_;
  std::vector<float> scales_;
  Matrix<float> products_;  // [queries, kBlockItems]. Zero between calls.
};

}  // namespace walnut::kernels
