// A model as the server shows it: with the live events that it lacks, and without blocked items and erased users.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/int8_screen.h"
#include "models/retrieval/retrieval.h"
#include "serve/live_state.h"
#include "walnut/model.h"

namespace walnut::serve {

// All that is known of one user.
struct Visitor {
  std::string id;
  int32_t row = models::kUnknownRow;
  std::vector<models::PastEvent> news;  // What the model does not hold.

  bool is_known() const { return row != models::kUnknownRow || !news.empty(); }
};

// Any thread may call any method. A request keeps the one that it began with, whatever is loaded meanwhile.
class ServedModel {
 public:
  // `live` outlives it. Unless `exact`, a large catalogue gets an int8 copy.
  ServedModel(Model model, const LiveState& live, bool exact);

  const Model& model() const { return model_; }
  uint64_t position() const { return position_; }  // Up to which the model holds the journal.
  bool scans_int8() const { return int8_items_.has_value(); }

  // The model's own spelling of an id, if it has one.
  std::string UserId(const std::string& id) const;
  std::string ItemId(const std::string& id) const;

  Visitor Find(const std::string& user) const;
  std::vector<models::PastEvent> HistoryOf(const Visitor& visitor) const;
  models::Query QueryOf(const Visitor& visitor) const;

  // A list for each query, among the items that `options` allows and that are not blocked.
  Rankings Recommend(std::span<const models::Query> queries, const models::RowOptions& options) const;
  Rankings Similar(int32_t item, const models::RowOptions& options) const;

 private:
  using Mask = std::vector<uint8_t>;

  // A place in a cache of users whose vectors advance event by event. A user has one place, and may lose it to another.
  struct Followed {
    std::mutex mutex;
    std::unique_ptr<models::Follower> follower;
    size_t news = 0;      // How many of the visitor's it has had.
    uint64_t digest = 0;  // Of the visitor, as far as those.
  };

  std::vector<float> Follow(const Visitor& visitor) const;
  std::shared_ptr<const Mask> InStock(std::span<const uint8_t> allowed) const;

  Model model_;
  const LiveState& live_;
  uint64_t position_;
  std::optional<kernels::Int8Items> int8_items_;
  mutable std::vector<Followed> followed_;  // Empty if the model's kind has no followers.

  mutable std::mutex stock_mutex_;
  mutable std::shared_ptr<const Mask> stock_ = std::make_shared<const Mask>();  // Empty allows all.
  mutable uint64_t stock_version_ = 0;
};

}  // namespace walnut::serve
