// The rows come in rounds, each four times as long as the one before, and each without the rows of the earlier ones.
#include "models/retrieval/arrange.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>

#include "data/read/text/text.h"

namespace walnut::models {
namespace {

constexpr int64_t kShortestRoundOfCandidates = 100;

// No item from further down the ranking than this can reach the page, unless a cap skips some.
int64_t DepthOf(const Arrangement& rules, int64_t n) {
  int64_t depth = rules.offset + n;
  for (const Arrangement::Move& boost : rules.boosts) depth += std::abs(boost.places);
  return depth;
}

// Counts the listed items that have each value of each capped column.
class CapCounts {
 public:
  explicit CapCounts(const Arrangement& rules) : rules_(rules), counts_(rules.caps.size()) {}

  // Counts the item and returns true, unless that would exceed a cap. A pinned item is always counted.
  bool Admit(int32_t item, bool is_pinned) {
    std::set<std::pair<size_t, std::string_view>> values;
    for (size_t cap = 0; cap < counts_.size(); ++cap) {
      const int32_t column = rules_.caps[cap].column;
      rules_.attributes->TypeOf(column).ForEachGroup(rules_.attributes->Cell(item, column),
                                                     [&](std::string_view value) {
                                                       if (!data::IsMissing(value)) values.emplace(cap, value);
                                                     });
    }
    const auto is_full = [&](const auto& one) { return counts_[one.first][one.second] >= rules_.caps[one.first].most; };
    if (!is_pinned && std::ranges::any_of(values, is_full)) return false;
    for (const auto& [cap, value] : values) ++counts_[cap][value];
    return true;
  }

  // Returns those of the `allowed` items that no cap rules out yet. An empty span allows all.
  ItemMask Open(std::span<const uint8_t> allowed) const {
    ItemBits open(rules_.attributes->items().size());
    for (size_t cap = 0; cap < counts_.size(); ++cap) open.InsertAll(InFullGroups(cap));
    open.Invert();
    ItemMask mask = open.ToMask();
    KeepOnly(allowed, mask);
    return mask;
  }

 private:
  // The value "Acme" also finds "Acme, Inc.", which is in a group of its own.
  ItemBits InFullGroups(size_t cap) const {
    const int32_t column = rules_.caps[cap].column;
    Term plain = {.column = column};
    Term with_commas = {.column = column};
    for (const auto& [group, count] : counts_[cap]) {
      const bool has_commas = group.find_first_of(AttributeType::kCommas) != std::string_view::npos;
      if (count >= rules_.caps[cap].most) (has_commas ? with_commas : plain).values.emplace_back(group);
    }
    const AttributeIndex& index = *rules_.attributes;
    ItemBits items = index.Meeting(with_commas);
    items.InsertDifference(index.Meeting(plain),
                           index.Meeting({column, {std::string(AttributeType::kUndividedAtCommas)}}));
    return items;
  }

  const Arrangement& rules_;
  std::vector<std::map<std::string_view, int64_t>> counts_;  // One for each cap.
};

// Returns the first `length` rows that the caps admit after the pins, or all of them if there are fewer.
ItemList WithinCaps(const Arrangement& rules, ListLimits limits, const ItemList& pins, ItemList round, RowRanker best,
                    int64_t length) {
  CapCounts counts(rules);
  std::set<int32_t> pinned;
  for (const kernels::ScoredItem& pin : pins) {
    counts.Admit(pin.item, /*is_pinned=*/true);
    pinned.insert(pin.item);
  }
  ItemList list;
  std::vector<int32_t> passed(limits.excluded.begin(), limits.excluded.end());
  ItemMask open;
  while (true) {
    for (const kernels::ScoredItem& row : round) {
      if (std::ssize(list) < length && !pinned.contains(row.item) && counts.Admit(row.item, /*is_pinned=*/false)) {
        list.push_back(row);
      }
      passed.push_back(row.item);
    }
    if (std::ssize(list) >= length || std::ssize(round) < limits.n) return list;
    if (!rules.caps.empty()) {
      limits.allowed = open = counts.Open(limits.allowed);
      if (AllowsNothing(open)) return list;
    }
    std::ranges::sort(passed);
    limits.excluded = passed;
    limits.n *= 4;
    round = best(limits);
  }
}

// An item that moves up to a place goes before the item that was there, and one that moves down goes after it.
ItemList Boosted(const Arrangement& rules, const ItemList& list) {
  std::vector<std::tuple<int64_t, int64_t, size_t>> places;
  for (size_t place = 0; place < list.size(); ++place) {
    int64_t lift = 0;
    for (const Arrangement::Move& boost : rules.boosts) lift += boost.items.Has(list[place].item) ? boost.places : 0;
    places.emplace_back(static_cast<int64_t>(place) - lift, -lift, place);
  }
  std::ranges::sort(places);
  ItemList moved;
  for (const auto& place : places) moved.push_back(list[std::get<2>(place)]);
  return moved;
}

}  // namespace

// Rounds of candidates must not depend on the offset, or one page would not continue another.
ListLimits FirstRound(const Arrangement& rules, ListLimits limits) {
  limits.n = rules.has_candidates ? std::max(limits.n, kShortestRoundOfCandidates)
                                  : (DepthOf(rules, limits.n) + std::ssize(rules.pins)) * (rules.caps.empty() ? 1 : 2);
  return limits;
}

ItemList Arranged(const Arrangement& rules, const ListLimits& limits, ItemList pins, ItemList first_round,
                  RowRanker best) {
  const ItemList rest = Boosted(rules, WithinCaps(rules, FirstRound(rules, limits), pins, std::move(first_round), best,
                                                  DepthOf(rules, limits.n)));
  ItemList list = std::move(pins);
  list.insert(list.end(), rest.begin(), rest.end());
  list.erase(list.begin(), list.begin() + std::min(rules.offset, std::ssize(list)));
  list.resize(std::min(limits.n, std::ssize(list)));
  return list;
}

}  // namespace walnut::models
