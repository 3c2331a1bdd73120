// Bootstrap confidence intervals for means over users.
#pragma once

#include <cstdint>
#include <vector>

#include "walnut/evaluate.h"

namespace walnut::eval {

// Assigns users to the blocks that the bootstrap resamples. Up to 2,048 users get a block each, and more are dealt at
// random into that many blocks. Sums over independent users are independent too, so the interval is the same, and its
// cost does not grow with the log.
class Blocks {
 public:
  Blocks(int64_t users, uint64_t seed);

  int64_t size() const { return size_; }
  uint64_t seed() const { return seed_; }
  int64_t Of(int64_t user) const;

 private:
  int64_t size_;
  bool dealt_;
  uint64_t seed_;
};

// A running mean that keeps a sum for each block, so that it can be resampled.
class Mean {
 public:
  enum class Form { kPlain, kRoot };  // kRoot takes the square root of the mean, as RMSE does.

  explicit Mean(const Blocks& blocks, Form form = Form::kPlain);

  void Add(int64_t user, double value);
  int64_t count() const { return Total().count; }
  double value() const { return Value(Total()); }
  Estimate Summary() const;

  // Returns how much higher this mean is than `other`, which must have the same blocks and users. The bootstrap is
  // paired: both use the same resamples, so differences between easy and hard users cancel.
  Lead Over(const Mean& other) const;

 private:
  struct Tally {
    double sum = 0;
    int64_t count = 0;
  };

  double Value(const Tally& total) const;
  Tally Total() const;
  int64_t FilledBlocks() const;
  std::vector<double> Resample() const;

  Blocks blocks_;
  Form form_;
  std::vector<Tally> sums_;
};

}  // namespace walnut::eval
