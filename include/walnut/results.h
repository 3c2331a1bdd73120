// What a model answers with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace walnut {

// Where a list came from.
enum class Source : uint8_t {
  kModel,     // Stored factors.
  kFoldIn,    // Factors solved just now from a history.
  kFallback,  // Popularity, because nothing is known of the user.
  kFeatures,  // The features of a user who has no events.
};

// Returns "model", "fold-in", "fallback" or "features".
std::string_view Name(Source source);

struct Scored {
  std::string id;
  int32_t row = 0;  // The id's row in the model.
  float score = 0;

  bool operator==(const Scored&) const = default;
};

struct Ranking {
  std::vector<Scored> items;
  Source source = Source::kModel;

  // Whatever the question named and the model lacks: ids, conditions that no item meets as "genre=polka", and a
  // sequence model's event types as "type=click".
  std::vector<std::string> unknown;
};

// Many lists as columns, in the order of the queries. List q has the entries [offsets[q], offsets[q + 1]).
struct Rankings {
  std::vector<int64_t> offsets = {0};
  std::vector<int32_t> rows;  // Rows of items. Model::ItemId gives their ids.
  std::vector<float> scores;
  std::vector<Source> sources;       // One for each list.
  std::vector<std::string> unknown;  // As in a Ranking.

  int64_t size() const { return static_cast<int64_t>(sources.size()); }
};

// One item of a user's history.
struct SeenItem {
  std::string id;
  int32_t row = 0;

  // The weighted sum of the user's events with the item, faded by any half-life, or the rating. It is absent for an
  // item that is only hidden from the user's lists, such as one that they returned.
  std::optional<float> strength;
  std::optional<int64_t> time;  // Of the latest event that is learnt from, in microseconds since 1970.

  bool operator==(const SeenItem&) const = default;
};

// Why an item scores as it does.
struct Explanation {
  float score = 0;                    // The item's score for the history: `base` plus the contributions.
  float base = 0;                     // What is not due to the history: a mean rating, a prior, or zero.
  std::vector<Scored> contributions;  // One for each item of the history, largest first.
  std::vector<std::string> unknown;   // As in a Ranking.

  // Phrases for a person, such as "in the history 4 times, last 30 days ago". Only a blend gives any.
  std::vector<std::string> reasons;
};

// What Update or Forget did.
struct ChangeReport {
  bool changed = false;  // If not, the new model is the old one.

  int64_t events = 0;            // Events that were taken in.
  int64_t repeated_events = 0;   // Events that were skipped, because the model held them already.
  int64_t repeated_files = 0;    // Files that were skipped whole, for the same reason.
  int64_t cancelled_events = 0;  // Events of pairs that returns cancel, and that the model had not learnt from.
  int64_t new_users = 0;
  int64_t new_items = 0;
  int64_t new_pairs = 0;
  int64_t changed_users = 0;    // Earlier users whose pairs changed.
  int64_t described_items = 0;  // Items whose attributes are new or different.

  int64_t removed_users = 0;
  int64_t removed_items = 0;
  int64_t removed_pairs = 0;         // Pairs that were cancelled by returns, or forgotten.
  std::vector<std::string> unknown;  // Ids to forget that the model lacks.

  std::vector<std::string> notes;     // Sentences on anything that the user may not expect.
  std::vector<std::string> warnings;  // Sentences on the stray events that an update left out, and on odd tables.

  int64_t hidden_events = 0;    // Events that were taken in only to hide their items. They are not among `events`.
  int64_t blocked_items = 0;    // Ids that a journal has newly blocked.
  int64_t unblocked_items = 0;  // Ids that a journal has unblocked.

  int64_t described_users = 0;  // Users whose features are new or different.

  int64_t delisted_items = 0;  // Items that a table of the whole catalogue lacks.
  int64_t relisted_items = 0;  // Delisted items that have come back.

  int64_t new_baskets = 0;  // How many more baskets the model has for Together.
};

}  // namespace walnut
