// The blend: candidates from WALS, neighbours, popularity and the user's own items, ordered by a small network.
// The sequence model may join them. docs/blend.md has the method.

#include <array>
#include <memory>
#include <utility>

#include "core/counted.h"
#include "models/kinds/alternating/search.h"
#include "models/kinds/blend/scorer.h"
#include "models/kinds/blend/sequence_part.h"
#include "models/kinds/list.h"
#include "models/settings.h"

namespace walnut::models {
namespace blend {
namespace {

constexpr auto kRankerNames = std::to_array<std::string_view>({"auto", "linear", "network"});

constexpr Setting kRanker = {.name = "ranker",
                             .type = Setting::Type::kChoice,
                             .choices = kRankerNames,
                             .help = "What orders the candidates. Default: whatever does best on held-out events.",
                             .value = FieldAt<Settings, &Settings::ranker>(),
                             .given = FieldAt<TrainOptions, &TrainOptions::ranker>()};

// Beside the neighbours, more factors than this gain nothing. Cold items have no neighbours, so a model with item
// features has no such limit.
constexpr int kMostBlendFactors = 128;

// Under a limit on memory, the rest is left for the other parts and the held-out lists.
constexpr double kFactorsShareOfMemory = 0.5;

// Searches the settings of the WALS part. It tries no half-life: the ranker has signals of its own for what is recent,
// and the factors are more use to it, and to `similar`, if they hold lasting tastes.
class WalsPartTuner final : public Tuner {
 public:
  SearchResult Search(const SearchContext& context) const override {
    Settings start = context.start;
    start.model = ModelKind::kWals;
    TrainOptions given = context.given;
    given.half_life_seconds = start.half_life_seconds;
    const bool has_cold_items = context.descriptions != nullptr && !context.descriptions->items.space.empty();
    SearchResult result = WalsKind().tuner->Search(
        {context.sample, context.whole, start, given, context.hold_out, kFactorsShareOfMemory * context.fit_memory,
         has_cold_items ? context.most_factors : kMostBlendFactors, context.descriptions});
    const bool is_thorough = given.effort == Effort::kThorough;
    // The search makes no choice if every setting was given, but the sequence part can only be asked for in a choice.
    // `start` will do if it has the two settings that Resolve would otherwise rescale.
    if (is_thorough && !result.choice && given.regularization && given.unobserved_weight) result.choice = start;
    if (!result.choice) return result;
    result.choice->model = ModelKind::kBlend;
    if (is_thorough) AskForSequencePart(*result.choice);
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

// The ranker learns from parts that have not seen the held-out events, and then serves parts fitted on everything.
FittedScorer FitBlend(const ModelData& model, const Settings& settings, const FitContext&) {
  const HoldOut hold_out(model, settings.seed);
  ChosenRanker chosen = ChooseRanker(hold_out, settings);
  FittedScorer fitted = WalsKind().fit(model, settings, {});
  Parts parts = Parts::Complete(model, hold_out.traits(), fitted.scorer, neighbours::ItemNeighbours::Fit(model.pairs));
  if (chosen.reads_sequence()) parts = parts.WithSequence(FitSequencePart(model, settings));
  fitted.scorer = std::make_shared<BlendScorer>(std::move(parts), std::move(chosen));
  return fitted;
}

std::vector<KindSetting> BlendSettings() {
  std::vector<KindSetting> settings = WalsKind().settings;
  settings.push_back({&kRanker, KindSetting::Role::kMinor});
  settings.push_back({&SequencePartSetting(), KindSetting::Role::kMinor});
  return settings;
}

void ValidateBlend(const Settings& settings) {
  WalsKind().validate(settings);
  if (WantsSequencePart(settings)) RequirePositive(SequencePartSetting(), settings);
}

}  // namespace
}  // namespace blend

const KindDef& BlendKind() {
  static const blend::WalsPartTuner tuner;
  static const KindDef kind = {
      .name = "blend",
      .help = "the best lists, from factors, neighbours, trends and repeats",
      .defaults = {.model = ModelKind::kBlend},
      .settings = blend::BlendSettings(),
      .format_version = 2,
      .needs_timelines = true,
      .has_neighbours = true,
      .has_explanations = true,
      .keeps_baskets = true,
      .learns_features = true,
      .learns_items_unasked = true,
      .explanation_base = "its popularity",
      .export_note = "These are the factors of the blend's WALS part. Their dot products are not the blend's scores.",
      .describe = [](const Settings& settings) { return "a blend with " + Counted(settings.factors, "factor"); },
      .validate = blend::ValidateBlend,
      .tuner = &tuner,
      .fit = blend::FitBlend,
      .load = blend::BlendScorer::Load};
  return kind;
}

}  // namespace walnut::models
