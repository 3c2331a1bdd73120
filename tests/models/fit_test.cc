#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "als/factorize.h"
#include "als/sparse_matrix.h"
#include "kinds.h"
#include "models/model_data.h"
#include "support/matrices.h"
#include "walnut/runtime.h"

namespace walnut::test {
namespace {

using testing::ElementsAre;

bool HasFiniteFactors(const Model& model) {
  const auto is_finite = [](MatrixView<const float> factors) {
    return std::all_of(factors.data(), factors.data() + factors.rows() * factors.cols(),
                       [](float x) { return std::isfinite(x); });
  };
  return is_finite(model.user_factors()) && is_finite(model.item_factors());
}

double SquaredNorm(std::span<const float> vector) { return PlainDot(vector, vector); }

TEST_P(EveryKind, OneSeedGivesTheSameBytesOnAnyNumberOfThreads) {
  std::vector<Event> events;
  const int users = model_.info().ranker ? 299 : 4999;  // Enough for several blocks of work. A blend's are smaller.
  events.reserve(4 * users);
  for (int i = 0; i < 4 * users; ++i) {
    events.push_back(
        {std::to_string(i % users), std::to_string(i * i % 1201), static_cast<float>(1 + i % 5), i * kDay});
  }
  const Log log = Log::FromEvents(events);
  Settings brief = settings();
  brief.epochs = 2;
  const auto bytes_on = [&](int threads) {
    const RunScope scope({.threads = threads});
    return models::Fit(log, brief).Update(LogOf("1:new new:1 new:new")).model.ToBytes();
  };
  const std::string bytes = bytes_on(1);
  EXPECT_TRUE(bytes_on(2) == bytes);
  EXPECT_TRUE(bytes_on(8) == bytes);
}

TEST_P(EveryAlternatingKind, TheSeedMattersAndTheOrderOfRowsDoesNot) {
  std::vector<Event> events = TasteEvents();
  std::ranges::reverse(events);
  Settings reseeded = settings();
  reseeded.epochs = 1;
  const float score = *models::Fit(Log::FromEvents(TasteEvents()), reseeded).Predict("u3", "i3");
  EXPECT_NEAR(*models::Fit(Log::FromEvents(events), reseeded).Predict("u3", "i3"), score, 1e-3);
  reseeded.seed = 1;
  EXPECT_GT(std::abs(*models::Fit(Log::FromEvents(events), reseeded).Predict("u3", "i3") - score), 1e-3);
}

TEST_P(EveryKindWithFactors, DegenerateLogsGiveFiniteFactors) {
  Settings long_fit = settings();
  long_fit.factors = 15;
  long_fit.epochs = 100;
  for (const char* pairs : {"0:0 1:1 2:2 3:3 4:4 5:5 6:6 7:7 8:8 9:9", "ann:a ann:b", "ann:a bob:a", "ann:a"}) {
    for (const double regularization : {0.01, 0.0}) {
      long_fit.regularization = regularization;
      EXPECT_TRUE(HasFiniteFactors(models::Fit(LogOf(pairs), long_fit))) << pairs;
    }
  }
}

TEST_P(EveryKind, FittingAgainOnALargerLogHasTheNewIds) {
  std::vector<Event> events = TasteEvents();
  events.push_back({"ann", "fresh", 3.0F, kDay});
  EXPECT_TRUE(Fit(Log::FromEvents(events)).Predict("ann", "fresh"));
  EXPECT_FALSE(model_.Predict("ann", "fresh"));
}

TEST_P(EveryAlternatingKind, FactorsThatCannotFitAreRefusedWithAnEstimate) {
  Settings huge = settings();
  huge.factors = 2'000'000'000;
  EXPECT_TRUE(Fails([&] { models::Fit(LogOf("ann:a"), huge); }, ErrorCode::kResourceExhausted, {"--factors", "TB"}));
}

TEST_P(EveryAlternatingKind, AWarmStartCarriesOnFromFewerFactors) {
  const Log log = Log::FromEvents(TasteEvents());
  Settings wider = settings();
  wider.factors += 2;
  wider.epochs = 1;
  std::vector<double> seconds;
  const Model warm = models::Fit(log, wider, {.warm_start = &model_, .epoch_seconds = &seconds});
  EXPECT_LT(warm.info().losses[0], model_.info().losses.back() * 1.001);
  EXPECT_GT(models::Fit(log, wider).info().losses[0], model_.info().losses.back() * 1.1);
  EXPECT_EQ(seconds.size(), 1);
  EXPECT_TRUE(Fails([&] { models::Fit(LogOf("ann:a"), wider, {.warm_start = &model_}); }, ErrorCode::kInvalidArgument));
}

TEST(Fit, RefusesBadSettingsAndEmptyLogs) {
  const std::pair<Settings, std::string_view> cases[] = {
      {{.factors = 0}, "--factors"},
      {{.epochs = -1}, "--epochs"},
      {{.regularization = NAN}, "--regularization"},
      {{.unobserved_weight = -1}, "--unobserved-weight"},
      {{.frequency_scaling = 9}, "--frequency-scaling"},
      {{.half_life_seconds = INFINITY}, "--half-life"},
      {{.model = ModelKind::kSequence, .feedback = Feedback::kExplicit}, "--model sequence"},
      {{.model = ModelKind::kSequence, .sequence = {.dropout = 1}}, "dropout"},
      {{.model = ModelKind::kPopular, .feedback = Feedback::kExplicit}, "--model popular"}};
  for (const auto& bad : cases) {
    EXPECT_TRUE(Fails([&] { models::Fit(LogOf("ann:a"), bad.first); }, ErrorCode::kInvalidArgument, {bad.second}));
  }
  const Event returned[] = {{"ann", "a", -1.0F}};
  EXPECT_TRUE(Fails([&] { models::Fit(Log::FromEvents(returned), {}); }, ErrorCode::kInvalidArgument, {"cancel"}));
  EXPECT_TRUE(Fails([&] { models::Fit(Log::FromEvents({}), {}); }, ErrorCode::kInvalidArgument, {"no events"}));
}

TEST(Popular, CountsDistinctUsersWhoFadeWithTheHalfLife) {
  const Event events[] = {{"whale", "bulk", 80'000.0F, 3 * kDay},
                          {"whale", "bulk", 1.0F, 3 * kDay},
                          {"ann", "old", 1.0F, kDay},
                          {"bob", "old", 1.0F, kDay},
                          {"cy", "old", 1.0F, kDay},
                          {"ann", "older", 1.0F, 0},
                          {"bob", "older", 1.0F, 0}};
  const Log log = Log::FromEvents(events);
  const Model plain = models::Fit(log, {.model = ModelKind::kPopular, .weighting = Weighting::kLinear});
  EXPECT_THAT(plain.PredictBatch(Strings(2, "cy"), Strings{"old", "bulk"}), ElementsAre(3, 1));
  const Model fading = models::Fit(log, {.model = ModelKind::kPopular, .half_life_seconds = 86'400});
  EXPECT_THAT(fading.PredictBatch(Strings(2, "cy"), Strings{"old", "bulk"}), ElementsAre(0.75, 1));
  const Model recent = models::Fit(log, {.factors = 2}, {.fallback_window_seconds = 86'400});
  EXPECT_THAT(IdsOf(recent.Recommend("stranger")), ElementsAre("bulk", "old", "older"));
}

TEST(Wals, AFoldInSolvesTheDocumentedSystem) {
  const Settings settings = {.factors = 6,
                             .regularization = 0.02,
                             .unobserved_weight = 0.2,
                             .frequency_scaling = 0.5,
                             .weighting = Weighting::kLog};
  const Model model = models::Fit(Log::FromEvents(TasteEvents()), settings);
  const int32_t items[] = {*model.FindItem("i2"), *model.FindItem("i9")};
  const float weights[] = {3, 1};  // log2(1 + 3 + 4) and log2(1 + 1)
  const std::vector<double> user =
      PlainSystem({items, weights}, model.item_factors(), 0.2, 0.02 * std::sqrt(2 + 0.2 * 60)).Solve();

  const Ranking ranking = model.RecommendForHistory({{"i2", "i9", "i2"}, {3, 1, 4}}, {.n = 60});
  ASSERT_EQ(ranking.items.size(), 58);
  for (const Scored& item : ranking.items) {
    const auto factors = model.item_factors().Row(item.row);
    EXPECT_NEAR(item.score, std::inner_product(user.begin(), user.end(), factors.begin(), 0.0), 1e-4);
  }
}

// Its 4.9 billion cells overflow any 32-bit count.
TEST(Wals, AHugeAlmostEmptyMatrixHasTheLossOfAFloat64Reference) {
  constexpr int64_t kSide = 70'000;
  constexpr double kUnobserved = 0.01;
  constexpr double kRegularization = 1e-4;
  std::vector<int64_t> offsets(kSide + 1, 0);
  std::vector<int64_t> columns;
  for (int64_t row = kSide - 10; row < kSide; ++row) {
    columns.push_back(row - row % 2);
    offsets[row + 1] = std::ssize(columns);
  }
  const Log log = Log::FromMatrix(CsrArrays<int64_t>{kSide, kSide, offsets, columns});
  for (const Solver solver : {Solver::kExact, Solver::kConjugateGradient}) {
    const Model model = models::Fit(log, {.factors = 4,
                                          .epochs = 3,
                                          .regularization = kRegularization,
                                          .unobserved_weight = kUnobserved,
                                          .frequency_scaling = 1,
                                          .solver = solver});
    double loss = 0;
    for (int64_t i = kSide - 10; i < kSide; ++i) {  // All other factors are zero.
      const auto user = model.user_factors().Row(i);
      for (int64_t j = kSide - 10; j < kSide; ++j) {
        const double score = PlainDot(user, model.item_factors().Row(j));
        loss += j == i - i % 2 ? (kUnobserved + 1) * (1 - score) * (1 - score) : kUnobserved * score * score;
      }
      loss += kRegularization * (1 + kUnobserved * kSide) * SquaredNorm(user);
      loss += kRegularization * (2 + kUnobserved * kSide) * SquaredNorm(model.item_factors().Row(i));
    }
    EXPECT_NEAR(model.info().losses.back(), loss, 1e-3 * loss);
  }
}

// The pairs are moved to the far end of 8 GB of address space, whose other pages are never touched.
TEST(Wals, OffsetsPastTwoToThe31WorkLikeAnyOthers) {
  constexpr int64_t kShift = (int64_t{1} << 31) - 100;
  const Model near = models::Fit(Log::FromEvents(TasteEvents()), {.factors = 4});
  models::ModelData data = models::DataOf(near);
  const size_t count = kShift + data.pairs.size();
  const size_t bytes = count * sizeof(int32_t);
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) GTEST_SKIP();
  const std::span<int32_t> items(static_cast<int32_t*>(start), count);
  std::ranges::copy(data.pairs.items, items.begin() + kShift);
  Buffer<int64_t> offsets;
  for (const int64_t offset : data.pairs.offsets) offsets.push_back(offset + kShift);
  data.pairs = {.item_count = data.pairs.item_count,
                .offsets = SharedArray(std::move(offsets)),
                .items = {items, std::shared_ptr<void>(start, [bytes](void* mapping) { munmap(mapping, bytes); })}};
  const Model far = models::MakeModel(std::move(data));
  EXPECT_EQ(far.RecommendAll().rows, near.RecommendAll().rows);
  EXPECT_EQ(far.Explain("u89", "i0").contributions, near.Explain("u89", "i0").contributions);

  for (const Solver solver : {Solver::kExact, Solver::kConjugateGradient}) {
    const auto loss_on = [&](const Model& model) {
      const kernels::SparseView rows = {models::DataOf(model).pairs.offsets.span(),
                                        models::DataOf(model).pairs.items.span()};
      Matrix<float> u = NormalMatrix(90, 4, 1);
      Matrix<float> v = NormalMatrix(60, 4, 2);
      return als::Factorize({rows, als::Transpose(rows, 60).view()}, {0.1, 0.1}, solver, 1, u.view(), v.view())[0].loss;
    };
    EXPECT_EQ(loss_on(far), loss_on(near));
  }
}

// The documented objective and its gradient by the items' unknowns, in float64 and from the events.
TEST(Ratings, AnEpochEndsAtTheItemsOptimumAndReportsItsLoss) {
  constexpr double kBiasRidge = 2;
  const std::vector<Event> events = TasteEvents();
  const Model model = models::Fit(
      Log::FromEvents(events),
      {.feedback = Feedback::kExplicit, .factors = 3, .epochs = 6, .regularization = 0.4, .frequency_scaling = 0.5});
  double mean = 0;
  for (const Event& event : events) mean += *event.value / static_cast<double>(events.size());
  double variance = 0;
  for (const Event& event : events) variance += std::pow(*event.value - mean, 2) / static_cast<double>(events.size());

  double loss = 0;
  Matrix<double> gradients(60, 4, 0);  // By q, and then by the bias.
  std::map<std::string, int> counts;
  for (const Event& event : events) {
    const int32_t item = *model.FindItem(event.item);
    const auto u = model.user_factors().Row(*model.FindUser(event.user));
    const auto v = model.item_factors().Row(item);
    const double error = u[0] + v[4] + PlainDot(u.subspan(1, 3), v.subspan(1, 3)) - *event.value;
    loss += error * error;
    for (int j = 0; j < 4; ++j) gradients(item, j) += error * (j < 3 ? u[1 + j] : 1);
    ++counts[event.user];
    ++counts[event.item];
  }
  for (const auto& [id, count] : counts) {
    const double taste_ridge = 0.4 * std::sqrt(variance * count);
    if (id.starts_with('u')) {
      const auto u = model.user_factors().Row(*model.FindUser(id));
      loss += kBiasRidge * u[0] * u[0] + taste_ridge * SquaredNorm(u.subspan(1, 3));
      continue;
    }
    const int32_t item = *model.FindItem(id);
    for (int j = 0; j < 4; ++j) {
      const double unknown = model.item_factors()(item, 1 + j) - (j < 3 ? 0 : mean);
      const double ridge = j < 3 ? taste_ridge : kBiasRidge;
      loss += ridge * unknown * unknown;
      EXPECT_NEAR(gradients(item, j) + ridge * unknown, 0, 1e-3) << id;
    }
  }
  EXPECT_NEAR(model.info().losses.back(), loss, 1e-4 * loss);
  EXPECT_TRUE(std::ranges::is_sorted(model.info().losses, std::greater()));
}

TEST(Ratings, TheScaleOfTheRatingsDoesNotMatter) {
  const Settings settings = {.feedback = Feedback::kExplicit, .factors = 4, .epochs = 2, .regularization = 0.1};
  std::vector<Event> events = TasteEvents();
  const Model stars = models::Fit(Log::FromEvents(events), settings);
  for (Event& event : events) event.value = 25 * *event.value - 75;
  const Model points = models::Fit(Log::FromEvents(events), settings);
  for (const char* item : {"i0", "i1", "i2"}) {
    EXPECT_NEAR(*points.Predict("u0", item), 25 * *stars.Predict("u0", item) - 75, 0.01);
  }
}

}  // namespace
}  // namespace walnut::test
