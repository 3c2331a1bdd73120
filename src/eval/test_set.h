// A test log whose ids are translated to the rows of one model.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "data/event_log.h"
#include "data/interactions.h"
#include "walnut/model.h"

namespace walnut::eval {

// Test users are numbered from 0 in the order of the log. A user whose purchases were all cancelled by returns is left
// out. An item that the model lacks gets a row past the end of its catalogue.
class TestSet {
 public:
  // `pairs` must be built from `log`. The model and the log must outlive this object.
  TestSet(const Model& model, const data::EventLog& log, const data::Interactions& pairs);

  const Model& model() const { return model_; }
  const data::Interactions& training() const;

  int64_t size() const { return std::ssize(users_); }
  std::string_view Id(int64_t user) const { return log_.users.Key(users_[user].log_row); }
  int32_t ModelRow(int64_t user) const { return users_[user].model_row; }  // Negative if the model lacks the user.

  // Learnt returns the user's training items, Seen those and the user's hidden items, and Wanted the user's test items.
  // All are sorted.
  std::span<const int32_t> Learnt(int64_t user) const;
  std::span<const int32_t> Seen(int64_t user) const;
  std::span<const int32_t> Wanted(int64_t user) const;

  std::span<const int32_t> all_wanted() const { return wanted_; }
  bool IsKnown(int32_t item) const { return item < model_.info().items; }

  // Maps each item row of another model to a distinct row of this test set.
  std::vector<int32_t> RowsOfItems(const Model& other) const;

 private:
  struct User {
    int32_t log_row;
    int32_t model_row;
    int64_t end;                // Where the user's items end in `wanted_`.
    std::vector<int32_t> seen;  // Empty if the user has no hidden item.
  };

  const Model& model_;
  const data::EventLog& log_;
  std::vector<int32_t> item_rows_;  // Maps the log's item rows to this test set's.
  int32_t row_count_;
  std::vector<User> users_;
  Buffer<int32_t> wanted_;
};

}  // namespace walnut::eval
