#include "models/kinds/blend/evidence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dot.h"
#include "kernels/rowwise.h"
#include "models/kinds/blend/user_neighbours.h"
#include "models/kinds/dot_product_scorer.h"
#include "models/kinds/neighbours/latest_items.h"

namespace walnut::models::blend {
namespace {

// The half-life of a faded vote, as a share of the log's span or else in visits.
constexpr double kFadedVoteSpan = 1.0 / 16;
constexpr double kFadedVoteVisits = 4;

// Transitions from earlier visits than this would weigh next to nothing.
constexpr int32_t kEarliestTransition = 7;

// A user's WALS scores are compared with those that this many items would have if they shared all the squares.
constexpr float kBestScores = 200;

void ScaleToSumOfOne(std::span<float> weights) {
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  for (float& weight : weights) weight = total > 0 ? weight / total : 0;
}

float InverseRoot(float square) { return square > 1e-30F ? 1 / std::sqrt(square) : 0; }

Voters VotersOf(const Past& past, const Parts& parts) {
  const Traits& traits = parts.traits;
  std::vector<neighbours::DatedItem> dated(past.habits.size());
  std::ranges::transform(past.habits, dated.begin(),
                         [](const Habit& habit) { return neighbours::DatedItem{habit.item, habit.last_time}; });
  Voters voters;
  for (const int32_t position : neighbours::LatestPositions(dated)) {
    const Habit& habit = past.habits[position];
    const float weight = 1 / parts.item_neighbours.boost(habit.item);
    const auto age = static_cast<double>(past.last_time - habit.last_time);
    voters.items.push_back(habit.item);
    voters.last_visits.push_back(habit.last_visit);
    voters.plain.push_back(weight);
    voters.recent.push_back(traits.has_order() ? weight * Faded(habit.last_visit, 1) : 0);
    voters.faded.push_back(weight * (traits.has_dates() ? Faded(age, kFadedVoteSpan * traits.span)
                                                        : Faded(habit.last_visit, kFadedVoteVisits)));
  }
  for (std::vector<float>* weights : {&voters.plain, &voters.recent, &voters.faded}) ScaleToSumOfOne(*weights);
  return voters;
}

}  // namespace

Evidence::Evidence(const ModelData& model, const Parts& parts, const Profile& profile)
    : parts_(parts),
      profile_(profile),
      voters_(VotersOf(profile.past, parts)),
      support_(model.items.size()),
      likings_(model.item_features.width()) {
  GatherVotes();
  if (parts.traits.has_order()) GatherTransitions();
  if (parts.traits.has_features) GatherLikings();
  GatherPeers(model.pairs);
  PrepareHops();
  PrepareTastes();
}

void Evidence::GatherVotes() {
  parts_.item_neighbours.links.ForEach(voters_.items, [&](size_t voter, const neighbours::Links& links) {
    const float plain = voters_.plain[voter];
    const float recent = voters_.recent[voter];
    const float faded = voters_.faded[voter];
    const float unscaled = 1 / parts_.item_neighbours.boost(voters_.items[voter]);
    for (int64_t link = 0; link < links.size(); ++link) {
      const float weight = links.weight(link);
      Support& support = support_[links.targets[link]];
      support.votes += plain * weight;
      support.recent_votes += recent * weight;
      support.faded_votes += faded * weight;
      support.strongest_vote = std::max(support.strongest_vote, unscaled * weight);
      ++support.voters;
    }
  });
}

void Evidence::GatherTransitions() {
  for (size_t voter = 0; voter < voters_.items.size(); ++voter) {
    if (voters_.last_visits[voter] > kEarliestTransition) continue;
    const float recency = Faded(voters_.last_visits[voter], 1);
    const neighbours::Links links = parts_.transitions.Of(voters_.items[voter]);
    for (int64_t link = 0; link < links.size(); ++link) {
      support_[links.targets[link]].transitions += recency * links.weight(link);
    }
  }
}

void Evidence::GatherLikings() {
  const float share = 1 / std::max(static_cast<float>(voters_.items.size()), 1.0F);
  parts_.content.tokens_of_items.ForEach(voters_.items, [&](size_t voter, const neighbours::Links& tokens) {
    for (int64_t link = 0; link < tokens.size(); ++link) {
      Liking& liking = likings_[tokens.targets[link]];
      liking.plain += share * tokens.weight(link);
      liking.recent += voters_.recent[voter] * tokens.weight(link);
    }
  });
}

void Evidence::GatherPeers(const data::Interactions& pairs) {
  for (const auto [user, weight] : NearestUsers(pairs, parts_.users_of_items, parts_.facts, past(), voters_.items)) {
    for (const int32_t item : pairs.ItemsOf(user)) support_[item].peers += weight;
  }
}

void Evidence::PrepareHops() {
  for (const int32_t item : voters_.items) support_[item];
  hops_.resize(support_.size() + 1);
  std::ranges::transform(support_.values(), hops_.begin() + 1, [](const Support& support) {
    return Hop{.votes = support.votes, .recent_votes = support.recent_votes, .peers = support.peers};
  });
  for (const int32_t item : voters_.items) hops_[support_.SlotOf(item)] = {.is_own = 1};
}

void Evidence::PrepareTastes() {
  const MatrixView<const float> factors = parts_.item_factors();
  mean_taste_.resize(factors.cols());
  recent_taste_.resize(factors.cols());
  const float share = 1 / std::max(static_cast<float>(voters_.items.size()), 1.0F);
  for (size_t voter = 0; voter < voters_.items.size(); ++voter) {
    const int32_t item = voters_.items[voter];
    const float scale = parts_.facts.Get(item, Fact::kInverseNorm);
    kernels::Combine(1, mean_taste_, share * scale, factors.Row(item), mean_taste_);
    if (const float recent = voters_.recent[voter]; recent > 0) {
      kernels::Combine(1, recent_taste_, recent * scale, factors.Row(item), recent_taste_);
    }
    mainstream_ += share * std::log1p(parts_.facts.Get(item, Fact::kUsers));
  }

  const std::span<const float> user = VectorOf(profile_.factors);
  float squared_scores = 0;
  for (int64_t row = 0; row < factors.cols(); ++row) {
    squared_scores += user[row] * kernels::Dot(parts_.gramian.Row(row), user);
  }
  inverse_norm_ = InverseRoot(kernels::Dot(user, user));
  inverse_spread_ = InverseRoot(squared_scores / kBestScores);
}

}  // namespace walnut::models::blend
