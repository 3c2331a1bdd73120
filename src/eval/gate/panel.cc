#include "eval/gate/panel.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "core/random.h"
#include "models/kind.h"

namespace walnut::eval::gate {
namespace {

using models::NewEvent;
using Run = std::span<const NewEvent>;

constexpr int64_t kMostJudges = 4000;
constexpr int64_t kMostWantedItems = 10;
constexpr double kHeldOutShare = 1.0 / 3;

// One item counts for a twentieth of the judges at most, so that a flood through their accounts cannot win the test.
constexpr int64_t kJudgesPerUseOfItem = 20;
constexpr int64_t kFewestUsesOfItem = 10;

// Returns the positions of the events that bring the user an item for the first time.
std::vector<size_t> FirstMeetings(const models::ModelData& model, Run run) {
  const bool are_ratings = models::KindOf(model.settings()).predicts_ratings();
  std::unordered_set<int32_t> met;
  std::vector<size_t> firsts;
  for (size_t i = 0; i < run.size(); ++i) {
    const NewEvent& event = run[i];
    const bool is_return = !are_ratings && event.value < 0;
    if (met.insert(event.item).second && !is_return && !model.pairs.Find(event.user, event.item)) firsts.push_back(i);
  }
  return firsts;
}

Panel Seat(const models::ModelData& model, const News& news, std::span<const Run> runs, bool has_newcomers,
           uint64_t seed) {
  const int64_t most_uses = std::max(std::min(std::ssize(runs), kMostJudges) / kJudgesPerUseOfItem, kFewestUsesOfItem);
  std::vector<int64_t> uses(news.items.size());
  Panel panel = {.has_newcomers = has_newcomers};
  Random random(seed);
  for (const Run run : runs) {
    if (std::ssize(panel.judges) == kMostJudges) break;
    const std::vector<size_t> firsts = FirstMeetings(model, run);
    // Rounding at random lets a user with one new item be a judge, and leaves most such users to the training.
    const double share = kHeldOutShare * static_cast<double>(firsts.size());
    const int64_t count = std::min(static_cast<int64_t>(std::floor(share + random.Uniform())), kMostWantedItems);
    if (count == 0) continue;
    const size_t cut = firsts[firsts.size() - count];
    Judge judge = {.user = run.front().user, .has_news = cut > 0};
    if (!judge.has_news && judge.user >= model.users.size()) continue;
    for (const size_t first : std::span(firsts).last(count)) {
      if (++uses[run[first].item] <= most_uses) judge.wanted.push_back(run[first]);
    }
    if (judge.wanted.empty()) continue;
    for (const NewEvent& event : run.subspan(cut)) panel.held_out.push_back(event.event);
    panel.judges.push_back(std::move(judge));
  }
  return panel;
}

}  // namespace

Panel ChoosePanel(const models::ModelData& model, const News& news, uint64_t seed) {
  std::vector<Run> runs = RunsByUser(news.events);
  std::ranges::sort(runs, {}, [&](Run run) { return Random(seed, run.front().user).Next(); });
  const auto newcomers = std::ranges::stable_partition(runs, [&](Run run) {
    return run.front().user < model.users.size() && !model.pairs.ItemsOf(run.front().user).empty();
  });
  Panel panel = Seat(model, news, {runs.begin(), newcomers.begin()}, /*has_newcomers=*/false, seed);
  if (std::ssize(panel.judges) >= kFewestJudges || newcomers.empty()) return panel;
  return Seat(model, news, runs, /*has_newcomers=*/true, seed);
}

}  // namespace walnut::eval::gate
