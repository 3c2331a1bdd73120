#include "models/kinds/sequence/held_out.h"

#include <algorithm>
#include <iterator>

#include "core/arithmetic.h"
#include "core/copy.h"
#include "core/ndcg.h"
#include "core/parallel.h"
#include "kernels/top_k.h"
#include "models/kinds/sequence/batches.h"
#include "models/kinds/sequence/encoder.h"

namespace walnut::models::sequence {
namespace {

constexpr int64_t kFewestEvents = 100;
constexpr int64_t kHitCutoff = 10;
constexpr int64_t kNdcgCutoff = 100;

std::vector<int32_t> Distinct(std::span<const int32_t> items) {
  std::vector<int32_t> distinct(items.begin(), items.end());
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  return distinct;
}

}  // namespace

std::vector<int32_t> HeldOut::Shares(std::span<const int64_t> lengths, int64_t targets) {
  const int64_t wanted = std::min(kMostEvents, targets / 10);
  std::vector<int32_t> shares;
  int64_t held = 0;
  for (int64_t i = 0; i < std::ssize(lengths) && held < wanted; ++i) {
    // Each history gives one event, or more if there are too few histories to reach the number wanted.
    const int64_t share = CeilDiv(wanted - held, std::ssize(lengths) - i);
    held += shares.emplace_back(static_cast<int32_t>(std::min(share, CeilDiv(lengths[i] - 1, 5))));
  }
  if (held < kFewestEvents) shares.clear();
  return shares;
}

HeldOut::HeldOut(const Histories& histories, uint64_t seed) : histories_(histories) {
  std::vector<int64_t> order;
  for (int64_t h = 0; h < histories.size(); ++h) {
    if (histories.Length(h) > 1) order.push_back(h);
  }
  Shuffle(order, Random(seed));
  std::vector<int64_t> lengths(std::min(std::ssize(order), kMostEvents));
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = histories.Length(order[i]);
  const std::vector<int32_t> shares = Shares(lengths, CountTargets(histories));
  for (size_t i = 0; i < shares.size(); ++i) Add(order[i], shares[i]);
}

void HeldOut::Add(int64_t history, int32_t events) {
  const std::span items = histories_.items.subspan(histories_.offsets[history], histories_.Length(history));
  Case& added = cases_.emplace_back(Case{history, size()});
  std::ranges::set_difference(Distinct(items), Distinct(items.last(events)), std::back_inserter(added.seen));
  targets_.insert(targets_.end(), items.end() - events, items.end());
  withheld_.resize(histories_.size());
  withheld_[history] = events;
}

Matrix<float> HeldOut::Queries(const Weights& weights) const {
  const Encoder encoder(weights, Precision::kFloat);
  Matrix<float> queries(size(), encoder.width());
  ParallelFor(std::ssize(cases_), 16, [&](int64_t begin, int64_t end) {
    for (const Case& held : std::span(cases_).subspan(begin, end - begin)) {
      const int64_t last = histories_.offsets[held.history + 1];
      const int64_t first_held = last - withheld_[held.history];
      State state = encoder.Start();
      for (int64_t event = histories_.offsets[held.history]; event < last; ++event) {
        if (event >= first_held)
          CopyElements(encoder.Query(state), queries.Row(held.first_target + event - first_held));
        encoder.Advance(state, histories_[event]);
      }
    }
  });
  return queries;
}

HeldOutScore HeldOut::Score(const Weights& weights) const {
  std::vector<std::span<const int32_t>> excluded;
  for (const Case& held : cases_) excluded.insert(excluded.end(), withheld_[held.history], held.seen);
  const auto lists = kernels::TopK(Queries(weights).view(), {weights.items.view()}, kNdcgCutoff, excluded);
  HeldOutScore sums;
  for (int64_t i = 0; i < size(); ++i) {
    std::vector<int32_t> ranked(lists[i].size());
    std::ranges::transform(lists[i], ranked.begin(), &kernels::ScoredItem::item);
    const auto found = std::ranges::find(ranked, targets_[i]);
    sums.hit_rate += found != ranked.end() && found - ranked.begin() < kHitCutoff ? 1 : 0;
    sums.ndcg += Ndcg(ranked, targets().subspan(i, 1), kNdcgCutoff);
  }
  return {sums.hit_rate / static_cast<double>(size()), sums.ndcg / static_cast<double>(size())};
}

}  // namespace walnut::models::sequence
