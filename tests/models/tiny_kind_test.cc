// A whole kind of model in one file, and one without any factors. It runs the suite that every kind must pass, and is
// the example for CONTRIBUTING.md.

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "kinds.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "models/settings.h"
#include "support/files.h"

namespace walnut::test {
namespace {

using models::ModelData;

// Scores an item by how many users it shares with each item of the history. The regularization damps large counts.
class CountScorer final : public models::Scorer {
 public:
  // `counts` is [items, items].
  CountScorer(SharedArray<int32_t> counts, double damping) : counts_(std::move(counts)), damping_(damping) {}

  static std::shared_ptr<const Scorer> Count(const ModelData& model, double damping) {
    const int64_t items = model.items.size();
    Buffer<int32_t> counts(items * items, 0);
    for (int32_t user = 0; user < model.users.size(); ++user) {
      for (const int32_t a : model.pairs.ItemsOf(user)) {
        for (const int32_t b : model.pairs.ItemsOf(user)) ++counts[a * items + b];
      }
    }
    return std::make_shared<CountScorer>(SharedArray(std::move(counts)), damping);
  }

  models::Encoding EncodeHistory(const ModelData&, std::span<const models::PastEvent> history) const override {
    std::set<int32_t> items;
    for (const models::PastEvent& event : history) items.insert(event.item);
    return {.state = std::move(items), .is_informative = !history.empty()};
  }

  void Score(const ModelData& model, const models::Encoding& user, std::span<const int32_t> items,
             std::span<float> scores) const override {
    for (size_t i = 0; i < items.size(); ++i) {
      double score = 0;
      for (const int64_t own : std::any_cast<const std::set<int32_t>&>(user.state)) {
        const double shared = counts_[own * model.items.size() + items[i]];
        score += shared / (1 + damping_ * shared);
      }
      scores[i] = static_cast<float>(score);
    }
  }

  std::shared_ptr<const Scorer> AfterUpdate(const ModelData& model, const models::StaleRows&) const override {
    return Count(model, damping_);
  }
  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const models::KeptRows&) const override {
    return Count(model, damping_);
  }
  void Save(models::PartWriter& part) const override { part.AddArray("counts", counts_); }

 private:
  SharedArray<int32_t> counts_;
  double damping_;
};

models::FittedScorer FitCounts(const ModelData& model, const Settings& settings, const models::FitContext&) {
  return {.scorer = CountScorer::Count(model, settings.regularization), .settings = settings};
}

std::shared_ptr<const models::Scorer> LoadCounts(const ModelData& model, const Settings& settings,
                                                 const models::PartReader& part) {
  SharedArray<int32_t> counts = part.Array<int32_t>("counts");
  part.Require(std::ssize(counts) == int64_t{model.items.size()} * model.items.size(), "counts");
  return std::make_shared<CountScorer>(std::move(counts), settings.regularization);
}

const models::KindDef& CountsKind() {
  static const models::KindDef kind = {.name = "counts",
                                       .help = "shared users",
                                       .defaults = {.model = ModelKind{100}},
                                       .settings = {{&models::kRegularization, models::KindSetting::Role::kMain}},
                                       .is_seeded = false,
                                       .describe = [](const Settings&) -> std::string { return "counts of users"; },
                                       .fit = FitCounts,
                                       .load = LoadCounts};
  return kind;
}

// GoogleTest calls this before any test runs.
KindCase RegisterCounts() {
  if (std::ranges::count(models::Kinds(), &CountsKind()) == 0) models::RegisterKind(CountsKind());
  return {"counts", CountsKind().defaults};
}

INSTANTIATE_TEST_SUITE_P(Tiny, EveryKind, testing::Values(RegisterCounts()), testing::PrintToStringParamName());

TEST(TinyKind, ItsOwnScorerMakesItsLists) {
  TrainOptions options = {.model = CountsKind().defaults.model, .regularization = 0};
  const Log log = LogOf("ann:a ann:b bob:a bob:b cy:a cy:c dan:a top1:z top2:z top3:z top4:z top5:z");
  const Model model = Train(log, options);
  EXPECT_THAT(model.Recommend("dan").items,
              testing::ElementsAre(Scored{"b", 1, 2}, Scored{"c", 2, 1}, Scored{"z", 3, 0}));
  options.regularization = 1.5;
  EXPECT_EQ(Model::FromBytes(Train(log, options).ToBytes()).Predict("dan", "b"), 0.5F);
}

TEST(TinyKind, WhatItLacksIsRefusedByName) {
  const Model model = models::Fit(LogOf("ann:a ann:b"), CountsKind().defaults);
  constexpr ErrorCode kRefused = ErrorCode::kFailedPrecondition;
  const TempFolder folder;
  EXPECT_EQ(model.item_factors().cols(), 0);
  EXPECT_TRUE(Fails([&] { model.Export(folder / "export"); }, kRefused, {"counts model has no factors"}));
  EXPECT_TRUE(Fails([&] { model.Similar("a"); }, kRefused, {"counts model has no neighbours"}));
  EXPECT_TRUE(Fails([&] { model.Explain("ann", "a"); }, kRefused, {"counts model has no explanations"}));
  EXPECT_TRUE(Fails([&] { model.WithPrecision(Precision::kFloat); }, kRefused));
  EXPECT_TRUE(Fails([&] { Train(LogOf("ann:a"), {.model = CountsKind().defaults.model, .factors = 8}); },
                    ErrorCode::kInvalidArgument, {"--factors", "means nothing to the counts model"}));
}

TEST(Kinds, AnIncompleteOrClashingOneIsRefused) {
  const auto is_refused = [](const auto& change) {
    models::KindDef kind = CountsKind();
    change(kind);
    return Fails([&] { models::RegisterKind(kind); }, ErrorCode::kInvalidArgument, {"kind of model"});
  };
  EXPECT_TRUE(is_refused([](models::KindDef& kind) { kind.name = "another"; }));
  EXPECT_TRUE(is_refused([](models::KindDef& kind) { kind.defaults.model = ModelKind{101}; }));
  EXPECT_TRUE(
      is_refused([](models::KindDef& kind) { kind = {.name = "bare", .defaults = {.model = ModelKind{101}}}; }));
  EXPECT_TRUE(Fails([] { Train(LogOf("ann:a"), {.model = ModelKind{101}}); }, ErrorCode::kInvalidArgument, {"101"}));
}

}  // namespace
}  // namespace walnut::test
