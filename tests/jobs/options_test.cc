#include "jobs/options.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <sstream>

#include "jobs/flags.h"
#include "jobs/parse.h"
#include "support/errors.h"

namespace walnut::jobs {
namespace {

using test::Fails;
using testing::ElementsAre;
using testing::Pair;

constexpr double kDay = 86'400;

Options With(Job job, std::initializer_list<std::pair<std::string_view, std::string>> given) {
  Options options;
  for (const auto& [name, text] : given) options.Set(FindOption(job, name), text);
  return options;
}

TEST(Options, HaveOneNameEachWithinAJob) {
  for (int job = 0; job <= static_cast<int>(Job::kExport); ++job) {
    std::set<std::string_view> names;
    for (const Option* option : OptionsOf(static_cast<Job>(job))) {
      EXPECT_TRUE(names.insert(option->name).second) << option->name;
      EXPECT_TRUE(option->help.ends_with('.')) << option->name;
    }
  }
}

TEST(Options, TakeEveryChoiceThatTheirHelpLists) {
  for (const Option* option : OptionsOf(Job::kEvaluate)) {
    if (option->value.find('|') == std::string_view::npos) continue;
    std::istringstream choices{std::string(option->value)};
    for (std::string choice; std::getline(choices, choice, '|');) EXPECT_NO_THROW(Options().Set(*option, choice));
  }
}

TEST(Options, ReachTheirMembers) {
  const Options options = With(Job::kEvaluate, {{"factors", "1e2"},
                                                {"no_tune", "true"},
                                                {"effort", "thorough"},
                                                {"split", "last"},
                                                {"header", "no"},
                                                {"decimal_mark", "comma"},
                                                {"date_order", "month-first"},
                                                {"time_unit", "excel"},
                                                {"min_value", "-1.5"},
                                                {"event_weights", "view=1, add, then buy = 5"},
                                                {"event_weights", "like=2"},
                                                {"seed", "18446744073709551615"}});
  EXPECT_EQ(options.train.factors, 100);
  EXPECT_FALSE(options.train.tune);
  EXPECT_EQ(options.train.effort, Effort::kThorough);
  EXPECT_EQ(options.split.kind, SplitKind::kLast);
  EXPECT_EQ(options.read.header, Header::kNo);
  EXPECT_EQ(options.read.decimal_mark, DecimalMark::kComma);
  EXPECT_EQ(options.read.date_order, DateOrder::kMonthFirst);
  EXPECT_EQ(options.read.time_unit, TimeUnit::kSpreadsheetDays);
  EXPECT_EQ(options.read.min_value, -1.5);
  EXPECT_THAT(options.read.event_weights, ElementsAre(Pair("add, then buy", 5), Pair("like", 2), Pair("view", 1)));
  EXPECT_EQ(options.train.seed, UINT64_MAX);
  EXPECT_EQ(options.split.seed, UINT64_MAX);
  EXPECT_FALSE(options.train.epochs.has_value());
}

TEST(Options, RefuseABadTextByFlagAndValue) {
  const std::pair<std::string_view, std::string> bad[] = {{"factors", "0"},
                                                          {"factors", "2.5"},
                                                          {"factors", "1e30"},
                                                          {"factors", ""},
                                                          {"regularization", "nan"},
                                                          {"regularization", "-1"},
                                                          {"min_value", "inf"},
                                                          {"min_value", "1x"},
                                                          {"solver", "CG"},
                                                          {"half_life", "14"},
                                                          {"half_life", "-1d"},
                                                          {"half_life", "2 months"},
                                                          {"half_life", "5ms"},
                                                          {"half_life", "1e308y"},
                                                          {"seed", "-1"},
                                                          {"test_from", "soon"},
                                                          {"test_from", "2023-02-30"},
                                                          {"event_weights", "view"},
                                                          {"event_weights", "a=1,a=2"},
                                                          {"event_weights", "a=1,b"},
                                                          {"event_weights", "=1"},
                                                          {"event_weights", ""},
                                                          {"threads", "5000"},
                                                          {"report", ""}};
  for (const auto& entry : bad) {
    const Option& option = FindOption(Job::kEvaluate, entry.first);
    EXPECT_TRUE(Fails([&] { Options().Set(option, entry.second); }, ErrorCode::kInvalidArgument,
                      {FlagOf(option) + " takes", '"' + entry.second + '"'}));
  }
}

TEST(Options, SuggestTheNearestName) {
  EXPECT_TRUE(Fails([] { FindOption(Job::kTrain, "regularisation"); }, ErrorCode::kInvalidArgument,
                    {"did you mean regularization?"}));
  EXPECT_THROW(FindOption(Job::kRecommend, "factors"), UsageError);
}

TEST(Options, AnEmptyListOfOnlyIsNotAnAbsentOne) {
  Options options;
  options.Set(FindOption(Job::kRecommend, "only"), std::span<const std::string>());
  EXPECT_THAT(options.list.only, testing::Optional(testing::IsEmpty()));
}

TEST(Options, LayTheGivenReadingOptionsOverAModels) {
  const ReadOptions trained = {
      .user_column = "who", .item_column = "what", .event_weights = {{"view", 1}}, .skip_bad_rows = true};
  EXPECT_EQ(Options().ReadOptionsOver(trained), trained);
  const Options options =
      With(Job::kUpdate, {{"item_column", "sku"}, {"event_weights", "buy=5"}, {"skip_bad_rows", "false"}});
  EXPECT_EQ(options.ReadOptionsOver(trained),
            (ReadOptions{.user_column = "who", .item_column = "sku", .event_weights = {{"buy", 5}}}));
}

TEST(Durations, AreReadAndSpelled) {
  EXPECT_EQ(ParseDuration("14d"), 14 * kDay);
  EXPECT_EQ(ParseDuration("2 weeks"), 14 * kDay);
  EXPECT_EQ(ParseDuration("1.5h"), 5400);
  EXPECT_EQ(ParseDuration("none"), 0);
  EXPECT_EQ(SpellDuration(14 * kDay), "14d");
  for (const double seconds : {0.0, 0.25, 59.0, 5400.0, 1234567.891, 365 * kDay / 7}) {
    EXPECT_EQ(ParseDuration(SpellDuration(seconds)), seconds);
  }
}

TEST(Times, AreReadAndSpelled) {
  constexpr int64_t kMarch = 1'709'251'200'000'000;
  for (const char* text : {"2024-03-01", "2024-03-01 00:00:00", "2024-03-01T01:30:00+01:30", "2024-03-01T00:00:00Z",
                           "2024-03-01T00:00:00.000000", "1709251200"}) {
    EXPECT_EQ(ParseTime(text), kMarch) << text;
  }
  EXPECT_EQ(SpellTime(kMarch), "2024-03-01T00:00:00Z");
}

TEST(RepeatFlags, GiveBackEverySettingExactly) {
  const Settings settings = {.factors = 96,
                             .epochs = 5,
                             .regularization = 0.1 / 3,
                             .unobserved_weight = 1e-7,
                             .frequency_scaling = 0.5,
                             .solver = Solver::kExact,
                             .weighting = Weighting::kLog,
                             .half_life_seconds = 365 * kDay / 7,
                             .seed = 7};
  std::istringstream words(RepeatFlags({.settings = settings}));
  std::string flag;
  words >> flag;
  EXPECT_EQ(flag, "--no-tune");
  Options options;
  for (std::string text; words >> flag >> text;) {
    std::ranges::replace(flag, '-', '_');
    options.Set(FindOption(Job::kTrain, flag.substr(2)), text);
  }
  const TrainOptions& read = options.train;
  EXPECT_EQ(settings, (Settings{.factors = read.factors.value(),
                                .epochs = read.epochs.value(),
                                .regularization = read.regularization.value(),
                                .unobserved_weight = read.unobserved_weight.value(),
                                .frequency_scaling = read.frequency_scaling.value(),
                                .solver = read.solver.value(),
                                .weighting = read.weighting.value(),
                                .half_life_seconds = read.half_life_seconds.value(),
                                .seed = read.seed.value()}));
}

}  // namespace
}  // namespace walnut::jobs
