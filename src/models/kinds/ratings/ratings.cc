// Predicts ratings, with a bias for each user and item: --feedback explicit. als/ratings.h has the layout of the rows.

#include "models/kinds/ratings/ratings.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "als/ratings.h"
#include "core/counted.h"
#include "models/kinds/alternating/scorer.h"
#include "models/kinds/alternating/search.h"
#include "models/kinds/list.h"
#include "models/popularity.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

// The statistics of the training's ratings. Updates leave them alone.
struct RatingScale {
  double mean = 0;
  double top = 0;
  double deviation = 1;
};

RatingScale ScaleOf(const data::Interactions& pairs, const Peers& peers) {
  const auto count = static_cast<double>(peers.Sum(pairs.size()));
  double sum = 0;
  double top = -HUGE_VAL;
  for (int64_t pair = 0; pair < pairs.size(); ++pair) {
    sum += pairs.strength(pair);
    top = std::max<double>(top, pairs.strength(pair));
  }
  RatingScale scale = {.mean = peers.Sum(sum) / count, .top = peers.Max(top)};
  double squares = 0;
  for (int64_t pair = 0; pair < pairs.size(); ++pair) squares += std::pow(pairs.strength(pair) - scale.mean, 2);
  squares = peers.Sum(squares);
  if (squares > 0) scale.deviation = std::sqrt(squares / count);
  return scale;
}

als::RatingObjective RatingObjectiveOf(const Settings& settings, const RatingScale& scale) {
  return {.regularization = settings.regularization * scale.deviation,
          .frequency_scaling = settings.frequency_scaling,
          .mean_rating = scale.mean};
}

class RatingsScorer final : public AlternatingScorer {
 public:
  RatingsScorer(FactorPair factors, const Settings& settings, const RatingScale& scale)
      : AlternatingScorer(std::move(factors), settings, RatingObjectiveOf(settings, scale)), scale_(scale) {}

  MatrixView<const float> Tastes(Side side) const override { return als::TasteColumns(vectors().of(side).view()); }

  // An item that a history lists without a rating counts as one that the user rates highest.
  float usual_value() const override { return static_cast<float>(scale_.top); }

  ScoreParts Explain(const ModelData& model, std::span<const PastEvent> history, int32_t item) const override {
    ScoreParts parts = AlternatingScorer::Explain(model, history, item);
    parts.base = vectors().items.Row(item).back();
    return parts;
  }

  void Save(PartWriter& part) const override {
    AlternatingScorer::Save(part);
    part.SetNumber("mean_rating", scale_.mean);
    part.SetNumber("top_rating", scale_.top);
    part.SetNumber("rating_deviation", scale_.deviation);
  }

 private:
  std::shared_ptr<const Scorer> WithFactors(FactorPair factors) const override {
    return std::make_shared<RatingsScorer>(std::move(factors), settings(), scale_);
  }

  // Unrated pairs do not pull on the factors, so an item with one rating points exactly where its rater does, and would
  // be everyone's neighbour. A row with few ratings is therefore shrunk.
  Buffer<float> SimilarityScales(const ModelData& model, Side side) const override {
    constexpr float kShrinkageRatings = 25;
    Buffer<float> scales = InverseNorms(Tastes(side));
    const Buffer<float> raters = Popularity(model.pairs);
    for (int32_t row = 0; row < std::ssize(scales); ++row) {
      const float ratings = side == Side::kItems ? raters[row] : static_cast<float>(model.pairs.ItemsOf(row).size());
      scales[row] *= std::sqrt(ratings / (ratings + kShrinkageRatings));
    }
    return scales;
  }

  RatingScale scale_;
};

FittedScorer FitRatings(const ModelData& model, const Settings& settings, const FitContext& context) {
  return FitAlternating(model, PlanRatings(model, settings, context.warm_start));
}

std::shared_ptr<const Scorer> LoadRatings(const ModelData& model, const Settings& settings, const PartReader& part) {
  const RatingScale scale = {.mean = part.FiniteNumber("mean_rating", 0),
                             .top = part.FiniteNumber("top_rating", 0),
                             .deviation = part.FiniteNumber("rating_deviation", 1)};
  part.Require(scale.deviation > 0, "rating_deviation");
  const int64_t width = als::RowWidth(als::RatingObjective(), settings.factors);
  return std::make_shared<RatingsScorer>(LoadFactors(model, part, width), settings, scale);
}

}  // namespace

AlternatingPlan PlanRatings(const ModelData& model, const Settings& given, const Scorer* warm_start,
                            const Peers& peers) {
  Settings settings = given;
  settings.unobserved_weight = 0;
  settings.solver = Solver::kExact;
  const RatingScale scale = ScaleOf(model.pairs, peers);

  const auto start = [&model, seed = settings.seed, scale, warm_start](Side side, int32_t first_row,
                                                                       MatrixView<float> items) {
    if (side == Side::kUsers) return;  // The users are solved first, so they need no start.
    StartTastes(model, side,
                {.seed = seed, .warm = warm_start, .first_row = first_row, .scale = std::sqrt(scale.deviation)},
                als::TasteColumns(items));
    for (int64_t i = 0; i < items.rows(); ++i) {
      items.Row(i).front() = 1;
      items.Row(i).back() =
          warm_start != nullptr ? warm_start->factors(side)->Row(first_row + i).back() : static_cast<float>(scale.mean);
    }
  };
  const auto make_scorer = [settings, scale](FactorPair factors) {
    return std::make_shared<RatingsScorer>(std::move(factors), settings, scale);
  };
  return {settings, RatingObjectiveOf(settings, scale), start, make_scorer};
}

const KindDef& RatingsKind() {
  using enum KindSetting::Role;
  static const KindDef kind = {
      .name = "wals",
      .defaults = {.feedback = Feedback::kExplicit,
                   .factors = 32,
                   .epochs = 10,
                   .regularization = 1.5,
                   .unobserved_weight = 0,
                   .frequency_scaling = 0.5,
                   .solver = Solver::kExact},
      .settings = {{&kFactors, kMain},
                   {&kEpochs, kMain},
                   {&kRegularization, kMain},
                   {&kFrequencyScaling, kMinor},
                   {&kHalfLife, kReported},
                   {&kUnobservedWeight, kIgnored},
                   {&kWeighting, kIgnored},
                   {&kSolver, kIgnored}},
      .has_neighbours = true,
      .has_explanations = true,
      .explanation_base = "its mean rating",
      .describe =
          [](const Settings& settings) { return "ratings by WALS with " + Counted(settings.factors, "factor"); },
      .validate = [](const Settings& settings) { RequirePositive(kEpochs, settings); },
      .tuner = &AlternatingTuner(),
      .fit = FitRatings,
      .load = LoadRatings};
  return kind;
}

}  // namespace walnut::models
