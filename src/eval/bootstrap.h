// Intervals for means over users, by resampling the users.
#pragma once

#include <cstdint>
#include <vector>

#include "walnut/evaluate.h"

namespace walnut::eval {

// Past 2,048 users, they are dealt at random into that many blocks, and the blocks are resampled. Sums of independent
// users are independent too, so the interval is the same, and its cost does not grow with the log.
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

// A mean that remembers which block each value came from.
class Mean {
 public:
  enum class Form { kPlain, kRoot };  // kRoot takes the square root of the mean, as RMSE does.

  explicit Mean(const Blocks& blocks, Form form = Form::kPlain);

  void Add(int64_t user, double value);
  int64_t count() const { return Total().count; }
  double value() const { return Value(Total()); }
  Estimate Summary() const;

  // How much higher this is than `other`, which has the same blocks and the same users. Both see each resample, so
  // what makes some users easier than others cancels.
  Lead Over(const Mean& other) const;

 private:
  struct Block {
    double sum = 0;
    int64_t count = 0;
  };

  double Value(const Block& total) const;
  Block Total() const;
  int64_t FilledBlocks() const;
  std::vector<double> Resample() const;

  Blocks blocks_;
  Form form_;
  std::vector<Block> sums_;
};

}  // namespace walnut::eval
