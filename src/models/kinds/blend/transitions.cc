#include "models/kinds/blend/transitions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "als/sparse_matrix.h"
#include "core/prefetch.h"
#include "models/kinds/neighbours/item_neighbours.h"
#include "models/popularity.h"

namespace walnut::models::blend {
namespace {

constexpr std::array kStepWeights = {1.0F, 0.5F, 0.25F};

// The work on two visits is the product of their sizes, so a larger one is cut to this.
constexpr int64_t kLargestVisit = 100;

// Returns a row of distinct items for each visit, in order of user and time. An empty row follows each user's last.
als::SparseMatrix VisitsOf(const Timelines& timelines) {
  als::SparseMatrix visits = {.offsets = {0}};
  Buffer<int32_t>& items = visits.columns;
  items.reserve(timelines.items.size());
  for (size_t user = 0; user + 1 < timelines.offsets.size(); ++user) {
    const int64_t end = timelines.offsets[user + 1];
    for (int64_t event = timelines.offsets[user]; event < end; ++event) {
      const std::span<const int32_t> visit = std::span(items).subspan(visits.offsets.back());
      const int32_t item = timelines.items[event];
      if (std::ssize(visit) < kLargestVisit && std::ranges::count(visit, item) == 0) items.push_back(item);
      const bool ends_visit = event + 1 == end || timelines.time(event + 1) != timelines.time(event);
      if (ends_visit) visits.offsets.push_back(std::ssize(items));
    }
    visits.offsets.push_back(std::ssize(items));
  }
  return visits;
}

void AddFollowers(const kernels::SparseView& visits, int32_t visit, SparseMap<float>& sums) {
  const int64_t size = visits.Row(visit).size();
  for (const float step_weight : kStepWeights) {
    const std::span<const int32_t> followers = visits.Row(++visit).columns;
    if (followers.empty()) return;
    const float weight = step_weight / std::sqrt(static_cast<float>(size * std::ssize(followers)));
    for (const int32_t follower : followers) sums[follower] += weight;
  }
}

}  // namespace

neighbours::LinkTable FitTransitions(const ModelData& model) {
  const als::SparseMatrix visits = VisitsOf(model.timelines);
  const als::SparseMatrix by_item = als::Transpose(visits.view(), model.items.size());
  const Buffer<float> users = Popularity(model.pairs);
  std::vector<float> scales(users.size());
  std::ranges::transform(users, scales.begin(), [](float count) { return 1 / std::sqrt(std::max(count, 1.0F)); });

  const auto links_of = [&](int32_t item) {
    constexpr size_t kAhead = 8;
    SparseMap<float> sums(model.items.size());
    const std::span<const int32_t> own = by_item.view().Row(item).columns;
    for (size_t i = 0; i < own.size(); ++i) {
      if (i + 2 * kAhead < own.size()) Prefetch(&visits.offsets[own[i + 2 * kAhead]]);
      if (i + kAhead < own.size()) Prefetch(&visits.columns[visits.offsets[own[i + kAhead]]]);
      AddFollowers(visits.view(), own[i], sums);
    }
    return neighbours::StrongestLinks(sums, scales[item], scales, static_cast<int64_t>(users[item]));
  };
  return {model.items.size(), links_of};
}

}  // namespace walnut::models::blend
