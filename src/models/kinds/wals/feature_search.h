// Tunes the features of WALS, once its other settings are chosen. docs/features.md has the method.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "models/model_data.h"
#include "models/tuning.h"

namespace walnut::models::wals {

// Sets the features and the column trials of `result`, and may scale the regularization of its choice.
void SearchFeatures(const SearchContext& context, SearchResult& result);

// The rest is what the searches of the two sides share.

inline constexpr int64_t kColdListLength = 50;

// With fewer users to score, a side's features are not tuned.
inline constexpr int64_t kFewestColdUsers = 30;
inline constexpr int64_t kMostColdUsers = 3000;

struct FeatureSearch {
  const SearchContext& context;
  const Validation& validation;
  ModelData known;    // Has the validation's events, and neither features nor a scorer.
  Settings settings;  // For a trial on those events.
  double budget = 0;  // What is left, in the unit of EpochCost.

  // Returns false, and spends nothing, if the budget does not have that much.
  bool Spend(double cost);
};

// Each sets its side's members of `chosen`. SearchItemFeatures also returns the factor that suits the regularization.
double SearchItemFeatures(FeatureSearch& search, FeatureSettings& chosen, ColumnTrials& columns);
void SearchUserFeatures(FeatureSearch& search, FeatureSettings& chosen, ColumnTrials& columns);

// Returns how far a trial must be ahead to win, when this many users are scored.
Margin MarginFor(int64_t users);

// Ranks `items` for each row of `users`, and scores list i against wanted[i], which has ascending rows of `items`.
// hidden[i], if given, has those to leave out of the list.
ValidationScore ScoreLists(MatrixView<const float> users, MatrixView<const float> items,
                           std::span<const std::vector<int32_t>> wanted,
                           std::span<const std::span<const int32_t>> hidden = {});

// Multiplies a number by `step`, or divides it, for as long as `improves` takes the factor that it is offered.
void WalkBySteps(double step, FunctionRef<bool(double)> improves);

struct ColumnOutcome {
  double worth = 0;
  bool is_dropped = false;
};

// Leaves out one column after another. `try_without` gets the columns to leave out, and whether it may adopt the trial
// if that is no worse. It returns nothing once the budget is spent. The last column always stays.
void TryEachColumn(const Description& description, ColumnTrials& columns,
                   FunctionRef<std::optional<ColumnOutcome>(const std::vector<bool>&, bool)> try_without);

}  // namespace walnut::models::wals
