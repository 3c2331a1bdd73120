// Groups test users by their activity, and test pairs by their item's popularity.
#pragma once

#include <cstdint>
#include <vector>

#include "core/buffer.h"
#include "eval/test_set.h"
#include "walnut/evaluate.h"

namespace walnut::eval {

// Both lists of groups are in ascending order of training pairs. The first group holds those with no training pair, if
// there are any. The rest are quartiles, or fewer than four groups where ties span a boundary. Borrows the test set.
class Groups {
 public:
  explicit Groups(const TestSet& test);

  const std::vector<Group>& users() const { return users_; }
  const std::vector<Group>& items() const { return items_; }

  // These return a position in users() or in items().
  size_t OfUser(int64_t user) const;
  size_t OfItem(int32_t item) const;  // The item must be in a test pair.

  // Returns an item's number of users in the training.
  int64_t Popularity(int32_t item) const { return test_.IsKnown(item) ? static_cast<int64_t>(popularity_[item]) : 0; }

 private:
  const TestSet& test_;
  Buffer<float> popularity_;
  std::vector<Group> users_;
  std::vector<Group> items_;
};

}  // namespace walnut::eval
