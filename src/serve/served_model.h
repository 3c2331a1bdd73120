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

#include "models/retrieval/lists.h"
#include "models/retrieval/together.h"
#include "serve/live_state.h"
#include "serve/model_identity.h"
#include "walnut/model.h"

namespace walnut::serve {

// All that is known of one user.
struct Visitor {
  std::string id;
  int32_t row = models::kUnknownRow;
  std::vector<models::PastEvent> news;    // The user's events that the model does not hold, and can learn from.
  std::vector<models::PastEvent> hidden;  // Those that only hide their items.
  models::UserFeatures features;          // Those that a request gives, in place of any that the model holds.

  void Add(const models::PastEvent& event) { (event.only_hides ? hidden : news).push_back(event); }
  bool is_known() const { return row != models::kUnknownRow || !news.empty() || has_features(); }
  bool has_features() const { return features.view().rows() > 0; }
};

// Any thread may call any method. A request keeps the ServedModel that it began with, even across a reload.
class ServedModel {
 public:
  // `live` must outlive it. With `exact`, the scorer is told to expect one list at a time, so it makes no int8 copy.
  ServedModel(Model model, ModelIdentity identity, const LiveState& live, bool exact);

  // Returns a copy that answers from `changed`, which may differ from model() only in its live cells. The two share
  // their caches, so this is quick.
  std::shared_ptr<const ServedModel> WithCellsOf(Model changed) const;

  // Whether the two differ at most in their live cells.
  bool ScoresLike(const ServedModel& other) const { return caches_ == other.caches_; }

  const Model& model() const { return model_; }
  const ModelIdentity& identity() const { return identity_; }
  std::string fingerprint() const { return SpellFingerprint(identity_.fingerprint); }
  uint64_t position() const { return position_; }  // How far the model holds the journal.
  std::string_view scan() const { return scan_; }  // The precision in which the items are scanned.

  // Each returns the model's own spelling of the id, or the id as it is if the model lacks it.
  std::string UserId(const std::string& id) const;
  std::string ItemId(const std::string& id) const;

  // Returns how many of the user's live events came after the model's position, but counts no further than `most`.
  int64_t CountLiveEvents(const std::string& user, int64_t most) const {
    return live_.Count(UserId(user), position_, most);
  }

  Visitor Find(const std::string& user) const;

  // Returns the visitor's stored events and news, as far as they are learnt from.
  std::vector<models::PastEvent> HistoryOf(const Visitor& visitor) const;
  models::UserFeatures FeaturesOf(const Visitor& visitor) const;
  models::Query QueryOf(const Visitor& visitor) const;

  // Whether the model came with a block on this id, be it lifted here or not.
  bool CameBlocked(const std::string& item) const;

  // Returns a list for each query, among the items that `options` allows and that are not blocked.
  Rankings Recommend(std::span<const models::Query> queries, models::RowOptions options) const;
  Rankings Similar(int32_t item, models::RowOptions options) const;
  Rankings Together(const models::Cart& cart, models::RowOptions options) const;

 private:
  using Mask = std::vector<uint8_t>;

  // A slot in a cache of users whose encodings advance event by event. A user hashes to one slot, and may lose it.
  struct Followed {
    std::mutex mutex;
    std::unique_ptr<models::Follower> follower;
    size_t news = 0;      // How many of the visitor's news the follower has had.
    uint64_t digest = 0;  // A hash of the visitor and of those news.
  };

  // All that does not depend on the items' cells.
  struct Caches {
    explicit Caches(Model first);

    const Model model;               // The followers refer to this one.
    std::vector<Followed> followed;  // Empty if the model's kind has no followers.

    std::mutex stock_mutex;
    std::shared_ptr<const Mask> stock = std::make_shared<const Mask>();  // Empty allows all.
    std::optional<uint64_t> stock_version;
  };

  models::Query FoldIn(const Visitor& visitor) const;
  models::Encoding Follow(const Visitor& visitor) const;
  std::shared_ptr<const Mask> InStock() const;

  Model model_;
  ModelIdentity identity_;
  const LiveState& live_;
  uint64_t position_;
  int64_t expected_lists_;
  std::string_view scan_;
  std::shared_ptr<Caches> caches_;
};

}  // namespace walnut::serve
