// Weighted alternating least squares on implicit feedback, the default kind.

#include "models/kinds/wals/wals.h"

#include <utility>

#include "core/counted.h"
#include "core/errors.h"
#include "models/kinds/alternating/scorer.h"
#include "models/kinds/alternating/search.h"
#include "models/kinds/list.h"
#include "models/kinds/wals/feature_scorer.h"
#include "models/kinds/wals/feature_search.h"
#include "models/kinds/wals/settings.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

als::Objective ImplicitObjective(const Settings& settings) {
  return {.unobserved_weight = settings.unobserved_weight,
          .regularization = settings.regularization,
          .frequency_scaling = settings.frequency_scaling};
}

std::shared_ptr<const Scorer> MakeWalsScorer(FactorPair factors, const Settings& settings) {
  return std::make_shared<AlternatingScorer>(std::move(factors), settings, ImplicitObjective(settings));
}

FittedScorer FitWals(const ModelData& model, const Settings& settings, const FitContext& context) {
  const AlternatingPlan plan = PlanWals(model, settings, context.warm_start);
  return model.has_features() ? wals::FitWithFeatures(model, plan) : FitAlternating(model, plan);
}

std::shared_ptr<const Scorer> LoadWals(const ModelData& model, const Settings& settings, const PartReader& part) {
  if (model.has_features()) return wals::LoadWithFeatures(model, settings, ImplicitObjective(settings), part);
  return MakeWalsScorer(LoadFactors(model, part, settings.factors), settings);
}

void ValidateWals(const Settings& settings) {
  RequirePositive(kEpochs, settings);
  for (const KindSetting& row : WalsKind().settings) {
    const Setting& setting = *row.setting;
    const double value = setting.value.get(settings).value();
    if (!row.is_of_features() || setting.Accepts(value)) continue;
    throw InvalidArgument("{} must be from {:g} to {:g}, got {}", setting.Flag(), setting.least, setting.most, value);
  }
}

// Searches without features first, since those trials are several times cheaper, and then tunes the features.
class WalsTuner final : public Tuner {
 public:
  SearchResult Search(const SearchContext& context) const override {
    SearchResult result = AlternatingTuner().Search(context);
    if (context.descriptions != nullptr && context.descriptions->has_features()) wals::SearchFeatures(context, result);
    return result;
  }

  double SearchBytes(const LogSize& sample, const Settings& start) const override {
    return AlternatingTuner().SearchBytes(sample, start);
  }

  Settings Resolve(const Settings& choice, const data::Interactions& pairs, const TrainOptions& given,
                   const Peers& peers) const override {
    return AlternatingTuner().Resolve(choice, pairs, given, peers);
  }
};

// A half-life that is short beside the log buys a good home page with factors that hold little but the latest days.
std::string AdviseOnWals(const Settings& settings, double span_seconds) {
  constexpr double kShortHalfLife = 1.0 / 20;
  if (settings.half_life_seconds == 0 || settings.half_life_seconds >= kShortHalfLife * span_seconds) {
    return "--model blend takes longer to train, and usually makes better lists.";
  }
  return "The half-life is so short that similar items reflect only the end of the log. --model blend follows trends "
         "and keeps lasting neighbours.";
}

}  // namespace

AlternatingPlan PlanWals(const ModelData& model, const Settings& settings, const Scorer* warm_start) {
  const auto start = [&model, seed = settings.seed, warm_start](Side side, int32_t first_row, MatrixView<float> rows) {
    StartTastes(model, side, {.seed = seed, .warm = warm_start, .first_row = first_row}, rows);
  };
  return {.settings = settings,
          .objective = ImplicitObjective(settings),
          .start = start,
          .make_scorer = [settings](FactorPair factors) { return MakeWalsScorer(std::move(factors), settings); }};
}

const KindDef& WalsKind() {
  using enum KindSetting::Role;
  static const WalsTuner tuner;
  static const KindDef kind = {
      .name = "wals",
      .help = "factors by weighted ALS",
      .defaults = {},
      .settings = {{&kFactors, kMain},
                   {&kEpochs, kMain},
                   {&kRegularization, kMain},
                   {&kUnobservedWeight, kMain},
                   {&kFrequencyScaling, kMinor},
                   {&kWeighting, kMain},
                   {&kHalfLife, kReported},
                   {&kSolver, kMinor},
                   {&wals::kFeaturePenalty, kOfItemFeatures},
                   {&wals::kUserFeaturePenalty, kOfUserFeatures},
                   {&wals::kColdNormalization, kOfItemFeatures},
                   {&wals::kColdPopularity, kOfItemFeatures},
                   {&wals::kColdLevel, kOfItemFeatures}},
      .has_neighbours = true,
      .has_explanations = true,
      .learns_features = true,
      .explanation_base = "the user's features",
      .describe = [](const Settings& settings) { return "WALS with " + Counted(settings.factors, "factor"); },
      .advise = AdviseOnWals,
      .validate = ValidateWals,
      .tuner = &tuner,
      .fit = FitWals,
      .load = LoadWals};
  return kind;
}

}  // namespace walnut::models
