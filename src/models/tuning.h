// How a kind of model tunes itself. The kind searches its settings; eval holds the events out and scores each fit.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "core/peers.h"
#include "data/event_log.h"
#include "data/interactions.h"
#include "models/descriptions.h"
#include "walnut/model.h"
#include "walnut/train.h"
#include "walnut/tuning.h"

namespace walnut::models {

// How far one score must be ahead of another to count as better. It must clear both bars.
struct Margin {
  double errors = 0;  // Standard errors of the paired difference.
  double share = 0;   // A share of the other score, since a warm start gains a little from its extra epochs alone.
};

// A model's result on the held-out events of each scored user. Higher is better.
struct ValidationScore {
  std::vector<double> by_user;
  double mean = 0;

  bool Beats(const ValidationScore& other, Margin margin) const;
};

// A log divided into events to fit on and held-out events to score on.
class Validation {
 public:
  virtual ~Validation() = default;

  // The events that a trial is fitted on.
  virtual const data::EventLog& events() const = 0;

  // Whether the held-out events are the latest ones, and not a random part.
  virtual bool is_by_time() const = 0;

  // How many users are scored.
  virtual int64_t users() const = 0;

  // Return the row of the scored user at a position, and that user's held-out items in ascending order.
  virtual int32_t UserAt(int64_t position) const = 0;
  virtual std::span<const int32_t> HeldOutItemsAt(int64_t position) const = 0;

  // `model` must be fitted on events().
  virtual ValidationScore Measure(const Model& model) const = 0;

  // Returns a score's mean in the unit of Tuning::metric, for a Trial.
  virtual double Shown(const ValidationScore& score) const = 0;

  // Returns the record of a search whose best model is `best`, with all but the trials filled in.
  virtual Tuning Record(const Model& best, const ValidationScore& score) const = 0;
};

// The size of a log or of its matrix.
struct LogSize {
  double users = 0;
  double items = 0;
  double pairs = 0;
};

// Each peer has users of its own, and all have the same items. A log's events are counted in place of its pairs.
LogSize SizeOf(const data::Interactions& pairs, const Peers& peers = kAlone);
LogSize SizeOf(const data::EventLog& log, const Peers& peers = kAlone);

// All members are borrowed.
struct SearchContext {
  const data::EventLog& sample;  // The events of a sample of the users, or the whole of a small log.
  LogSize whole;                 // The size of the log on which the final model will be fitted.
  const Settings& start;         // What the caller gave, and the kind's defaults for the rest.
  const TrainOptions& given;     // The search must leave what is given here as it is.

  // Holds out some of the sample's events. Returns null if too few users could be scored.
  FunctionRef<std::unique_ptr<Validation>()> hold_out;

  double fit_memory = INFINITY;  // The bytes that the final fit may take.

  int most_factors = std::numeric_limits<int>::max();  // A kind that has another as its part may want few.
  const Descriptions* descriptions = nullptr;          // May be null.
};

// What the search made of one side's features.
struct ColumnTrials {
  // Each has an element for every column of the side's space, or none if the search did not run.
  std::vector<bool> is_dropped;
  std::vector<std::optional<double>> worth;  // As in a FeatureColumn.

  std::vector<std::string> notes;
};

struct SearchResult {
  // The chosen settings, for Tuner::Resolve. Absent if nothing was searched, and then the record's note says why.
  std::optional<Settings> choice;
  Tuning record;
  bool is_limited_by_memory = false;  // Whether more memory would have let the search try or choose something else.

  // Only a search with features sets these.
  std::optional<FeatureSettings> features;
  ColumnTrials item_columns;
  ColumnTrials user_columns;
};

class Tuner {
 public:
  virtual ~Tuner() = default;

  virtual SearchResult Search(const SearchContext& context) const = 0;

  // Estimates the least memory that Search needs on a sample of this size. The caller draws a sample that fits.
  virtual double SearchBytes(const LogSize& /*sample*/, const Settings& /*start*/) const { return 0; }

  // Returns the settings for the final fit on `pairs`, which are those of the whole log. A tuner whose choice is in
  // units relative to a log's size converts them here.
  virtual Settings Resolve(const Settings& choice, const data::Interactions& /*pairs*/, const TrainOptions& /*given*/,
                           const Peers& /*peers*/) const {
    return choice;
  }
};

}  // namespace walnut::models
