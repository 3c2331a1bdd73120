// A trained model, and everything that one can ask of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "walnut/features.h"
#include "walnut/log.h"
#include "walnut/results.h"
#include "walnut/settings.h"
#include "walnut/tuning.h"
#include "walnut/view.h"

namespace walnut {

namespace models {
class ModelAccess;
struct ModelData;
}  // namespace models

// How a condition compares an item's cell with its value.
enum class Relation {
  kEqual,     // The cell is the value, or has it among several values, as "Comedy|Drama" has "Drama".
  kNotEqual,  // An item without a cell meets this too.

  // These need a column of numbers or of dates. An item without a cell meets none of them.
  kLess,
  kAtMost,
  kGreater,
  kAtLeast,

  // These take no value. They compare with the item that Similar is asked about, or with the items of Together's cart.
  kSameAsItem,
  kOtherThanItem,
};

// A test of an item's cell in `column`. For kEqual and kNotEqual, vertical bars in `value` separate alternatives.
struct Condition {
  std::string column;
  std::string value;
  Relation relation = Relation::kEqual;
};

// Lets a list have at most `most` items with any one value of `column`. Items without a value are not limited.
struct Cap {
  std::string column;
  int64_t most = 1;
};

// Moves the items that meet the condition up a list by this many places, or down if the number is negative.
struct Boost {
  Condition condition;
  int64_t places = 0;
};

// What a list may hold, and how it is arranged. The filters apply before the cut to `n`, and ids that the model lacks
// are reported. docs/rules.md gives the order in which the rules apply, and their limits.
struct ListOptions {
  int64_t n = 10;                                // A list is shorter only if fewer items qualify.
  bool include_seen = false;                     // Whether a recommendation may be an item of the user's own history.
  std::optional<std::vector<std::string>> only;  // If given, no other item is listed, even if it is empty.
  std::vector<std::string> exclude;
  std::vector<Condition> where;  // An item must meet all of them.
  bool only_cold = false;        // Lists only cold items. Throws FailedPrecondition for a model without item features.

  // Lists only the user's own items. A blend orders them by how due they are. It is only for recommendations.
  bool only_seen = false;

  std::vector<std::string> pin;  // These come first and in this order, if the filters allow them.
  std::vector<Cap> max_per;
  std::vector<Boost> boost;
  int64_t offset = 0;  // Leaves out this many items at the start of the arranged list, to give a later page of it.
};

// Rows [begin, end) of a model's users or items. `end` may lie past the last.
struct RowRange {
  int64_t begin = 0;
  int64_t end = std::numeric_limits<int64_t>::max();
};

// What a visitor did. An item may come more than once. The sequence model takes the first as the oldest. The values
// and types that are given count as they would in the training log: with its event weights, min_value and hide_events.
struct History {
  std::vector<std::string> items;
  std::vector<float> values;  // One for each item, or none. Under explicit feedback these are the ratings.

  // These also have one element for each item, or none. The sequence model uses both, and a model with a half-life
  // uses the times.
  std::vector<std::string> types;  // A type that ModelInfo::event_types lacks is reported, and ignored.
  std::vector<int64_t> times;      // In microseconds since 1970.

  // Who the visitor is, for a model with features of its users. A column or a value that it lacks is reported, and
  // ignored. With features, the history may have no items.
  std::vector<Feature> features;
};

enum class LoadMode {
  kMapped,  // Processes share one copy. The file may be renamed over or deleted, but must not be written in place.
  kCopied,  // Nothing that happens to the file later can matter.
};

struct ModelInfo {
  Settings settings;
  ReadOptions read_options;  // As they were given for the training log, or as it settled them.
  IdType user_id_type = IdType::kText;
  IdType item_id_type = IdType::kText;
  int64_t users = 0;
  int64_t items = 0;
  int64_t pairs = 0;
  int64_t events = 0;                  // How many events the training and the updates have taken in.
  int64_t updates = 0;                 // How many updates there have been since the training.
  std::optional<int64_t> latest_time;  // In microseconds since 1970, if the log had times.
  double fallback_window_seconds = 0;  // The fallback counts the users of this last stretch. Zero means all time.
  std::vector<double> losses;          // The training's loss after each epoch.
  std::vector<std::string> attribute_columns;  // The attributes that `where` may name.
  std::string title_column;                    // The attribute that holds the titles, or empty.
  std::vector<std::string> event_types;        // The types that a sequence model tells apart, in lower case.
  bool has_sessions = false;                   // Whether the model divides a user's events into visits.
  int64_t hidden_pairs = 0;                    // Pairs that are seen but not learnt from. They are not among `pairs`.
  int64_t blocked_items = 0;                   // Ids that a server's journal has blocked. No list has their items.
  std::optional<RankerChoice> ranker;          // Only a blend has this.

  // The columns that the model has learnt from, and how many of its items and users it knows by those alone.
  std::vector<FeatureColumn> item_features;
  std::vector<FeatureColumn> user_features;
  int64_t cold_items = 0;
  int64_t cold_users = 0;

  int64_t baskets = 0;         // The baskets from which Together answers.
  int64_t delisted_items = 0;  // Items that ReplaceItems has taken out of every list.
};

struct ChangedModel;

// A model comes from Train or Load, and is immutable. Copies share their state, and all methods may run concurrently.
// Views that a model returns stay valid while any copy of it lives.
//
// Users and items are numbered by rows from 0, in order of first appearance. Lists come best first, with equal scores
// in the byte order of their ids, and a list is the same alone and within a batch.
class Model {
 public:
  // Load and FromBytes check every byte, and throw DataLoss for a model that is cut short or altered.
  static Model Load(const std::filesystem::path& file, LoadMode mode = LoadMode::kMapped);
  static Model FromBytes(std::string_view bytes);

  // Replaces `file` in one step, so that a failure or a crash leaves an earlier one intact.
  void Save(const std::filesystem::path& file) const;
  std::string ToBytes() const;

  // Whether the file starts as a model does. It may still be damaged.
  static bool IsModelFile(const std::filesystem::path& file);

  // An unknown user, or a history without a known item, gets the fallback: popular items.
  Ranking Recommend(std::string_view user, const ListOptions& options = {}) const;
  Ranking RecommendForHistory(const History& history, const ListOptions& options = {}) const;
  Rankings RecommendBatch(std::span<const std::string> users, const ListOptions& options = {}) const;
  Rankings RecommendAll(const ListOptions& options = {}, RowRange users = {}) const;

  // Neighbours are ranked by the cosine of the factors, shrunk for rows with few ratings. The neighbours model goes by
  // shared users, and the blend by both. Nothing is its own neighbour.
  // An unknown id throws NotFound, and a kind of model without neighbours throws FailedPrecondition.
  // For users, `only`, `exclude` and the results name users.
  Ranking Similar(std::string_view item, const ListOptions& options = {}) const;
  Ranking SimilarUsers(std::string_view user, const ListOptions& options = {}) const;
  Rankings SimilarAll(const ListOptions& options = {}, RowRange items = {}) const;

  // Returns what goes in one basket with these items, which are never listed themselves. Throws FailedPrecondition for
  // a kind of model that keeps no baskets.
  Ranking Together(std::span<const std::string> items, const ListOptions& options = {}) const;

  // Returns the users most likely to want the item, without those who have it unless `include_seen` is set. `only`,
  // `exclude`, `pin` and the results name users. Throws NotFound for an unknown item.
  Ranking Audience(std::string_view item, const ListOptions& options = {}) const;

  // Returns all of `items` in the user's order, whether seen or blocked. Those that the model lacks come last in their
  // given order, with a row of -1 and a score of NaN.
  Ranking Rank(std::string_view user, std::span<const std::string> items) const;
  Ranking RankForHistory(const History& history, std::span<const std::string> items) const;

  // Returns each item that the user has seen, the latest first. Throws NotFound for an unknown user.
  std::vector<SeenItem> UserHistory(std::string_view user) const;

  // Returns the score that a list would show, which under explicit feedback is a rating. An unknown id gives nothing
  // for one pair, and NaN in a batch.
  std::optional<float> Predict(std::string_view user, std::string_view item) const;
  std::vector<float> PredictBatch(std::span<const std::string> users, std::span<const std::string> items) const;

  // These throw NotFound for an unknown `user` or `item`, and FailedPrecondition for a kind without explanations.
  Explanation Explain(std::string_view user, std::string_view item) const;
  Explanation ExplainForHistory(const History& history, std::string_view item) const;

  // Returns a model with the log's events folded in: the users whose pairs changed and the new items are solved again,
  // and all other factors stay. Files and events that the model already holds count only once. Read the log with
  // later_read_options(), unless its form has changed.
  ChangedModel Update(const Log& log, const ItemTable& items = {}, const UserTable& users = {}) const;

  // Returns a model with these titles and attributes. Items and columns that the table lacks keep what they had.
  // In a model with item features, an id that is new becomes a cold item at once.
  ChangedModel UpdateItems(const ItemTable& items) const;

  // Like UpdateItems, for a table of the whole catalogue: the items that it lacks are delisted, and leave every list
  // until a later table has them.
  ChangedModel ReplaceItems(const ItemTable& items) const;

  // Does what UpdateItems does for users. Throws FailedPrecondition for a model that has no features of its users.
  ChangedModel UpdateUsers(const UserTable& users) const;

  // Returns a model without these ids, their factors, their events and their attributes.
  ChangedModel Forget(const std::vector<std::string>& users, const std::vector<std::string>& items = {}) const;

  // Returns the same sequence model with its RNN in that precision. The first change of precision runs every user's
  // history again. Throws FailedPrecondition for another kind of model.
  Model WithPrecision(Precision precision) const;

  // Makes the folder, and writes the factors and seen items as NumPy arrays and the ids as lists. Returns the files.
  std::vector<std::filesystem::path> Export(const std::filesystem::path& folder) const;

  const ModelInfo& info() const;

  // Returns the training's options, without the minimum numbers of events, which make no sense for a part of a log.
  ReadOptions later_read_options() const;

  std::optional<int32_t> FindUser(std::string_view id) const;
  std::optional<int32_t> FindItem(std::string_view id) const;

  // Returns the rows of all the items that the user's lists leave out, ascending: those of SeenItems, which the model
  // has learnt from, and those of the user's hidden pairs. Throws OutOfRange for a row that the model lacks.
  std::vector<int32_t> AllSeenItems(int64_t user_row) const;

  // These throw OutOfRange for a row that the model lacks.
  std::string_view UserId(int64_t user_row) const;
  std::string_view ItemId(int64_t item_row) const;
  std::span<const int32_t> SeenItems(int64_t user_row) const;  // As item rows, ascending.
  std::string_view Title(int64_t item_row) const;              // Empty if it has none.
  std::string_view Attribute(int64_t item_row, std::string_view column) const;
  bool IsCold(int64_t item_row) const;  // Whether the item has no events, and is known by its features alone.

  // These are [users, k] and [items, k], and a pair's score is the dot product of its rows. A blend gives those of its
  // WALS part, whose products are not its scores. For a kind of model without factors, k is zero.
  MatrixView<const float> user_factors() const;
  MatrixView<const float> item_factors() const;

 private:
  friend class models::ModelAccess;

  explicit Model(std::shared_ptr<const models::ModelData> data);

  std::shared_ptr<const models::ModelData> data_;
};

struct ChangedModel {
  Model model;
  ChangeReport report;
};

}  // namespace walnut
