// What a fitted model of any kind can do: score items for a user, follow changes to the model, and save its weights.
#pragma once

#include <algorithm>
#include <any>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "als/side.h"
#include "kernels/sparse_view.h"
#include "kernels/top_k.h"
#include "models/factors.h"
#include "models/history.h"
#include "models/model_part.h"
#include "walnut/tuning.h"

namespace walnut::models {

struct ModelData;

using als::Side;

// Items with their scores, best first. Equal scores are in the byte order of the items' ids.
using ItemList = std::vector<kernels::ScoredItem>;

// What a scorer needs to know about a user in order to score items, such as a vector of factors.
struct Encoding {
  std::any state;               // Only the scorer that made the encoding reads this.
  bool is_informative = false;  // False if the scorer has learnt nothing of the user, whose list is then the fallback.
};

// One list to make. It borrows both members.
struct ListQuery {
  const Encoding* encoding = nullptr;
  std::span<const int32_t> hidden;  // Items to leave out of this list, in ascending order.
};

// The values of ListLimits::expected_lists for a server, and for a program that asks for one list and may ask again.
inline constexpr int64_t kEndlessLists = std::numeric_limits<int64_t>::max();
inline constexpr int64_t kUnknownLists = 0;

// What holds for every list of a batch.
struct ListLimits {
  int64_t n = 10;                    // A list is shorter only if fewer rows qualify.
  std::span<const uint8_t> allowed;  // A zero keeps that row out of every list. An empty span allows all rows.

  // How many lists the caller means to ask for in all, so that a scorer can tell whether an index will repay its cost.
  // It changes no list.
  int64_t expected_lists = 1;

  std::span<const int32_t> excluded;  // Rows to keep out of every list, in ascending order.
  std::span<const uint8_t> in_stock;  // A second mask like `allowed`, so that a server need not combine the two.

  bool has_filter() const { return !allowed.empty() || !excluded.empty() || !in_stock.empty(); }

  bool Allows(int32_t row) const {
    return (allowed.empty() || allowed[row] != 0) && (in_stock.empty() || in_stock[row] != 0) &&
           !std::ranges::binary_search(excluded, row);
  }
};

// A score as a base plus an amount for each item of the history.
struct ScoreParts {
  float base = 0;
  std::vector<int32_t> items;
  std::vector<float> amounts;
  std::vector<std::string> reasons;  // As in an Explanation.
};

// The rows whose pairs or features an update has changed, in ascending order. They include every new row.
struct StaleRows {
  std::vector<int32_t> users;
  std::vector<int32_t> items;  // Only items that the training never saw in use.
};

// The rows that remain after an erasure: the earlier row of each, in ascending order.
struct KeptRows {
  std::span<const int32_t> users;
  std::span<const int32_t> items;
};

// Keeps a user's encoding in step with events as they arrive. It borrows the scorer that made it.
class Follower {
 public:
  virtual ~Follower() = default;

  virtual void Add(const PastEvent& event) = 0;

  // Returns what Scorer::EncodeHistory gives for all the events so far.
  virtual Encoding Encode() = 0;
};

// A scorer owns its weights and never changes, so all methods may run concurrently. They take the model whose ids,
// pairs and timelines the weights belong to, and every row that they are given is in range.
class Scorer {
 public:
  virtual ~Scorer() = default;

  // Every scorer implements these five.

  // `history` is in the order of its events, and may be empty. Throws InvalidArgument if its values overflow.
  virtual Encoding EncodeHistory(const ModelData& model, std::span<const PastEvent> history) const = 0;

  // Sets scores[i] to the score of items[i].
  virtual void Score(const ModelData& model, const Encoding& user, std::span<const int32_t> items,
                     std::span<float> scores) const = 0;

  // Each returns the scorer for `model`, whose ids and pairs have changed already.
  virtual std::shared_ptr<const Scorer> AfterUpdate(const ModelData& model, const StaleRows& stale) const = 0;
  virtual std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows& kept) const = 0;

  // The writer borrows the arrays. KindDef::load reads them back.
  virtual void Save(PartWriter& part) const = 0;

  // These three are built on the methods above. A scorer overrides them where it has a faster way to the same scores.

  virtual Encoding EncodeUser(const ModelData& model, int32_t user) const;
  virtual std::vector<ItemList> TopItems(const ModelData& model, std::span<const ListQuery> queries,
                                         const ListLimits& limits) const;

  // `pairs` is [n, 2], with a user and an item in each row. Uses the calling thread.
  virtual void ScorePairs(const ModelData& model, MatrixView<const int64_t> pairs, std::span<float> scores) const;

  // Returns the users who are most likely to want the item. The limits are on the rows of users. By default it goes by
  // the dot products of the factors, and without factors it scores every user.
  virtual ItemList Audience(const ModelData& model, int32_t item, const ListLimits& limits) const;

  // The rest is optional.

  // Builds whatever speeds up that many lists, which TopItems would otherwise do on first use. Returns the precision
  // in which the items will be scanned, "float" or "int8".
  virtual std::string_view PrepareScan(int64_t /*expected_lists*/) const { return "float"; }

  // For a kind with KindDef::learns_features. Like EncodeHistory, for a user with this row of the model's user
  // features.
  virtual Encoding EncodeDescribed(const ModelData& model, std::span<const PastEvent> history,
                                   const kernels::SparseRow& /*features*/) const {
    return EncodeHistory(model, history);
  }

  // For a kind with KindDef::has_neighbours. Returns, for each of `rows`, the most similar other rows of its side.
  virtual std::vector<ItemList> Neighbours(const ModelData& model, Side side, std::span<const int32_t> rows,
                                           const ListLimits& limits) const;

  // For a kind with KindDef::has_explanations. Returns the parts of the item's score for this history.
  virtual ScoreParts Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const;

  // The same for a user with features, whose part goes into the base.
  virtual ScoreParts ExplainDescribed(const ModelData& model, std::span<const PastEvent> history,
                                      const kernels::SparseRow& features, int32_t item) const;

  // Returns a follower with an empty history, or null if the scorer cannot update an encoding incrementally.
  virtual std::unique_ptr<Follower> Follow() const { return nullptr; }

  // Returns one side's factors, or null if the scorer has none. A score is the dot product of a user's row and an
  // item's, unless the kind has a KindDef::export_note.
  virtual const Factors* factors(Side) const { return nullptr; }

  // Returns the arrays that an export has besides the factors, by name.
  virtual std::vector<std::pair<std::string, Factors>> ExtraArrays() const { return {}; }

  // The value of an event that a given history lists without one.
  virtual float usual_value() const { return 1; }

  // False if a weight has overflowed, so that the model could not be loaded again.
  virtual bool IsFinite() const { return true; }

  // For a scorer that has chosen among ways to rank, the record of that choice.
  virtual std::optional<RankerChoice> ranker_choice() const { return std::nullopt; }
};

// Returns the arguments of kernels::TopK that rank `vectors`, one for each of `ids`, within the limits.
kernels::Catalogue CatalogueOf(MatrixView<const float> vectors, const data::Ids& ids, const ListLimits& limits);

// Returns the best `n` of the rows in the order of an ItemList. It drops any whose score is NaN.
ItemList BestFirst(ItemList rows, const data::Ids& ids, int64_t n);

// Returns a list for each of `hidden`, all ranked by the same `scores`, of which there is one for each of `ids`.
std::vector<ItemList> TopByScore(std::span<const float> scores, const data::Ids& ids,
                                 std::span<const std::span<const int32_t>> hidden, const ListLimits& limits);

}  // namespace walnut::models
