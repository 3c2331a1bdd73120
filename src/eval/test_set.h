// A test log, in the rows of one model.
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

// Test users are numbered from 0 in the order of the log, less those whose returns cancelled all they had. An item that
// the model lacks gets a row past the end of its catalogue.
class TestSet {
 public:
  // `pairs` is built from `log`. The model and the log must outlive this.
  TestSet(const Model& model, const data::EventLog& log, const data::Interactions& pairs);

  const Model& model() const { return model_; }
  const data::Interactions& training() const;

  int64_t size() const { return std::ssize(users_); }
  std::string_view Id(int64_t user) const { return log_.users.Key(users_[user].log_row); }
  int32_t ModelRow(int64_t user) const { return users_[user].model_row; }  // Negative if the model lacks the user.

  // The user's training items and test items. Both ascend.
  std::span<const int32_t> Seen(int64_t user) const;
  std::span<const int32_t> Wanted(int64_t user) const;

  std::span<const int32_t> all_wanted() const { return wanted_; }
  bool IsKnown(int32_t item) const { return item < model_.info().items; }

  // The row here of each item of another model. No two are the same.
  std::vector<int32_t> RowsOfItems(const Model& other) const;

 private:
  struct User {
    int32_t log_row;
    int32_t model_row;
    int64_t end;  // In `wanted_`.
  };

  const Model& model_;
  const data::EventLog& log_;
  std::vector<int32_t> item_rows_;  // By row of the log.
  int32_t row_count_;
  std::vector<User> users_;
  Buffer<int32_t> wanted_;
};

}  // namespace walnut::eval
