// What differs between kinds of model: how the vectors are made. Ids, lists, filters and the file are common to all.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "als/factorize.h"
#include "models/model_data.h"
#include "walnut/settings.h"
#include "walnut/train.h"

namespace walnut::models {

// A stored pair counts as one event, of its strength and at its latest time.
struct PastEvent {
  int32_t item = 0;
  float value = 1;
  int64_t time = 0;  // One that is later than the model's latest has not aged.

  // For the sequence model.
  int32_t type = data::kNoType;  // See FindType.
  bool is_timed = true;          // If not, `time` only stands in for one.
  bool starts_visit = false;
};

struct FitContext {
  const ModelData* warm_start = nullptr;  // A model of this kind with the same ids.
  CheckpointOptions checkpoint;
};

// A score in parts.
struct Shares {
  float base = 0;
  std::vector<int32_t> items;
  std::vector<float> amounts;
};

// The rows whose factors no longer fit their pairs, ascending. They include all that have no factors yet.
struct StaleRows {
  std::vector<int32_t> users;
  std::vector<int32_t> items;
};

// A user's vector, kept in step with events as they arrive. It borrows its model.
class Follower {
 public:
  virtual ~Follower() = default;

  virtual void Add(const PastEvent& event) = 0;

  // What FoldIn gives for all the events so far.
  virtual void Vector(std::span<float> vector) = 0;
};

// Has no state: a model's numbers are all in its ModelData.
class Kind {
 public:
  virtual ~Kind() = default;

  // Whether users differ. If not, nothing is similar to anything, and there is nothing to explain.
  virtual bool is_personal() const { return true; }

  // The columns of the factors.
  virtual int64_t Width(const Settings& settings) const = 0;

  // Those of them by which rows are alike.
  virtual MatrixView<const float> Tastes(MatrixView<const float> factors) const { return factors; }

  // Makes the factors from the ids, the events and the settings.
  virtual std::vector<als::EpochRecord> Fit(ModelData& model, const FitContext& context) const = 0;

  // Brings the factors into step with changed pairs, and gives them a row for each id.
  virtual void Refresh(ModelData& model, const StaleRows& stale) const = 0;

  // The vector of a user with this history, which is in the order of its events.
  virtual void FoldIn(const ModelData& model, std::span<const PastEvent> history, std::span<float> vector) const = 0;

  // One without events, or null if this kind has no faster way to take an event than another FoldIn.
  virtual std::unique_ptr<Follower> Follow(const ModelData&) const { return nullptr; }

  // The parts of that vector's score for the item.
  virtual Shares Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const = 0;
};

const Kind& WalsKind();
const Kind& RatingsKind();
const Kind& PopularKind();
const Kind& SequenceKind();

inline const Kind& KindOf(const Settings& settings) {
  if (settings.model == ModelKind::kPopular) return PopularKind();
  if (settings.model == ModelKind::kSequence) return SequenceKind();
  return settings.feedback == Feedback::kExplicit ? RatingsKind() : WalsKind();
}

}  // namespace walnut::models
