#include "kinds.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "core/random.h"
#include "models/kinds/list.h"

namespace walnut::test {
namespace {

std::vector<KindCase> KindsBut(const std::set<ModelKind>& left_out) {
  std::vector<KindCase> kinds = {
      {"wals", {.factors = 3, .epochs = 8, .regularization = 0.01, .unobserved_weight = 0.1}},
      {"wals_exact_weighted",
       {.factors = 5,
        .epochs = 8,
        .regularization = 0.05,
        .unobserved_weight = 0.3,
        .solver = Solver::kExact,
        .weighting = Weighting::kLog}},
      {"ratings",
       {.feedback = Feedback::kExplicit, .factors = 2, .epochs = 12, .regularization = 0.3, .frequency_scaling = 0.5}},
      {"sequence",
       {.model = ModelKind::kSequence,
        .factors = 16,
        .epochs = 20,
        .sequence = {.learning_rate = 0.004, .dropout = 0.5}}},
      {"popular", {.model = ModelKind::kPopular}},
  };
  std::erase_if(kinds, [&](const KindCase& kind) { return left_out.contains(kind.settings.model); });
  return kinds;
}

// Adds the kinds whose score is no dot product.
std::vector<KindCase> WithTheOthers(std::vector<KindCase> kinds) {
  kinds.push_back({"neighbours", {.model = ModelKind::kNeighbours}});
  kinds.push_back(
      {"blend_network",
       {.model = ModelKind::kBlend, .factors = 3, .unobserved_weight = 0.1, .ranker = RankerKind::kNetwork}});
  return kinds;
}

// A kind that has no row above is tested with its defaults.
std::vector<KindCase> AllKinds() {
  std::vector<KindCase> cases = WithTheOthers(KindsBut({}));
  cases.push_back({"blend", {.model = ModelKind::kBlend}});
  for (const models::KindDef* kind : models::BuiltinKinds()) {
    const auto is_of_kind = [&](const KindCase& row) { return &models::KindOf(row.settings) == kind; };
    if (std::ranges::none_of(cases, is_of_kind)) cases.push_back({std::string(kind->name), kind->defaults});
  }
  return cases;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(, EveryKind, testing::ValuesIn(AllKinds()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, EveryKindWithFactors, testing::ValuesIn(KindsBut({})), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, EveryPersonalKind, testing::ValuesIn(WithTheOthers(KindsBut({ModelKind::kPopular}))),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, EveryPersonalKindWithFactors, testing::ValuesIn(KindsBut({ModelKind::kPopular})),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, EveryAlternatingKind,
                         testing::ValuesIn(KindsBut({ModelKind::kPopular, ModelKind::kSequence})),
                         testing::PrintToStringParamName());

std::vector<Event> TasteEvents() {
  Random random(1);
  std::vector<Event> events;
  for (int user = 0; user < 90; ++user) {
    for (int item = 0; item < 60; ++item) {
      const bool likes = user % 3 == item % 3;
      if (random.Uniform() > (likes ? 0.6 : 0.12)) continue;
      events.push_back({.user = "u" + std::to_string(user),
                        .item = "i" + std::to_string(item),
                        .value = static_cast<float>((likes ? 4 : 1) + random.Below(2)),
                        .time = (1 + random.Below(100)) * kDay});
    }
  }
  return events;
}

Log LogOf(std::string_view pairs, int64_t first_day) {
  std::vector<Event> events;
  std::istringstream words{std::string(pairs)};
  for (std::string word; words >> word;) {
    const size_t colon = word.find(':');
    events.push_back({word.substr(0, colon), word.substr(colon + 1), 4.0F, (first_day + std::ssize(events)) * kDay});
  }
  return Log::FromEvents(events);
}

Strings IdsOf(const Ranking& ranking) {
  Strings ids;
  for (const Scored& item : ranking.items) ids.push_back(item.id);
  return ids;
}

Strings SeenBy(const Model& model, std::string_view user) {
  Strings ids;
  for (const int32_t item : model.SeenItems(model.FindUser(user).value())) ids.emplace_back(model.ItemId(item));
  return ids;
}

std::vector<Scored> ListOf(const Model& model, const Rankings& rankings, int64_t index) {
  std::vector<Scored> list;
  for (int64_t at = rankings.offsets.at(index); at < rankings.offsets.at(index + 1); ++at) {
    list.push_back({std::string(model.ItemId(rankings.rows[at])), rankings.rows[at], rankings.scores[at]});
  }
  return list;
}

}  // namespace walnut::test
