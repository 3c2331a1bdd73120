// One list for everyone. The model has one factor: an item's is its popularity, and every user's is 1.

#include "models/kinds/popular/popular.h"

#include <utility>

#include "models/kinds/dot_product_scorer.h"
#include "models/kinds/list.h"
#include "models/popularity.h"
#include "models/settings.h"

namespace walnut::models {
namespace {

class PopularScorer final : public DotProductScorer {
 public:
  PopularScorer(FactorPair factors, double half_life_seconds)
      : DotProductScorer(std::move(factors)), half_life_seconds_(half_life_seconds) {}

  std::shared_ptr<const Scorer> AfterUpdate(const ModelData& model, const StaleRows&) const override {
    return MakePopularScorer(model, half_life_seconds_);
  }

  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows&) const override {
    return MakePopularScorer(model, half_life_seconds_);
  }

 private:
  void FoldIn(const ModelData&, std::span<const PastEvent>, std::span<float> vector) const override { vector[0] = 1; }

  double half_life_seconds_;
};

FittedScorer FitPopular(const ModelData& model, const Settings& settings, const FitContext&) {
  return {.scorer = MakePopularScorer(model, settings.half_life_seconds), .settings = settings};
}

std::shared_ptr<const Scorer> LoadPopular(const ModelData& model, const Settings& settings, const PartReader& part) {
  return std::make_shared<PopularScorer>(LoadFactors(model, part, 1), settings.half_life_seconds);
}

}  // namespace

std::shared_ptr<const Scorer> MakePopularScorer(const ModelData& model, double half_life_seconds, const Peers& peers) {
  FactorPair factors = {.users = Factors(Buffer<float>(model.users.size(), 1)),
                        .items = Factors(Popularity(model.pairs, {.half_life_seconds = half_life_seconds}, peers))};
  return std::make_shared<PopularScorer>(std::move(factors), half_life_seconds);
}

const KindDef& PopularKind() {
  using enum KindSetting::Role;
  static const KindDef kind = {.name = "popular",
                               .help = "one list for everyone",
                               .defaults = {.model = ModelKind::kPopular},
                               .settings = {{&kHalfLife, kMinor},
                                            {&kFactors, kIgnored},
                                            {&kEpochs, kIgnored},
                                            {&kRegularization, kIgnored},
                                            {&kFrequencyScaling, kIgnored},
                                            {&kUnobservedWeight, kIgnored},
                                            {&kWeighting, kIgnored},
                                            {&kSolver, kIgnored}},
                               .is_seeded = false,
                               .is_personal = false,
                               .describe = [](const Settings&) -> std::string { return "popular items"; },
                               .validate = [](const Settings& settings) { RequirePositive(kEpochs, settings); },
                               .why_not_tuned = "Popularity has no settings to tune.",
                               .fit = FitPopular,
                               .load = LoadPopular};
  return kind;
}

}  // namespace walnut::models
