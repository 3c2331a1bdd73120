#include "models/retrieval/filter.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "core/errors.h"
#include "models/catalogue/cell_parts.h"
#include "models/catalogue/conditions.h"
#include "models/model_data.h"

namespace walnut::models {
namespace {

void RequireAtMost(size_t count, int64_t most, std::string_view what) {
  if (std::cmp_greater(count, most)) throw InvalidArgument("a list takes at most {} {}, got {}", most, what, count);
}

void RequireRulesForUsers(const ListOptions& options) {
  for (const auto& [is_given, flag] : {std::pair{!options.where.empty(), "--where"},
                                       {!options.max_per.empty(), "--max-per"},
                                       {!options.boost.empty(), "--boost"}}) {
    if (is_given) throw InvalidArgument("{} picks items by their attributes, and users have none", flag);
  }
  if (options.only_cold) throw InvalidArgument("--only-cold picks items, and not users");
}

void RequireWithinLimits(const ListOptions& options) {
  if (options.n < 1) throw InvalidArgument("the length of a list, n, must be at least 1, got {}", options.n);
  if (options.offset < 0 || options.offset > kMostOffset) {
    throw InvalidArgument("the offset must be from 0 to {}, got {}", kMostOffset, options.offset);
  }
  RequireAtMost(options.pin.size(), kMostPins, "pins");
  RequireAtMost(options.max_per.size(), kMostCaps, "caps");
  RequireAtMost(options.boost.size(), kMostBoosts, "boosts");
  for (const Cap& cap : options.max_per) {
    if (cap.most < 1) throw InvalidArgument("the cap on {} must be at least 1, got {}", Quoted(cap.column), cap.most);
  }
  for (const Boost& boost : options.boost) {
    if (-kMostPlaces <= boost.places && boost.places <= kMostPlaces) continue;
    throw InvalidArgument("the boost of {0} must be from -{1} to {1} places, got {2}", Quoted(Spell(boost.condition)),
                          kMostPlaces, boost.places);
  }
}

}  // namespace

Filter::Filter(const Model& model, const ListOptions& options, Side side, Subjects subjects)
    : n_(std::min<int64_t>(options.n, std::numeric_limits<int32_t>::max())),
      include_seen_(options.include_seen),
      only_seen_(options.only_seen),
      arrangement_{.attributes = DataOf(model).attribute_index.get(),
                   .has_candidates = model.info().ranker.has_value()} {
  RequireWithinLimits(options);
  if (side == Side::kUsers) RequireRulesForUsers(options);
  if (only_seen_ && (side == Side::kUsers || subjects)) {
    throw InvalidArgument("--only-seen lists a user's own items, so only recommend takes it");
  }
  const data::Ids& ids = DataOf(model).ids(side);
  const std::vector<int32_t> only = options.only ? FindRows(*options.only, ids) : std::vector<int32_t>();
  excluded_ = FindRows(options.exclude, ids);
  std::ranges::sort(excluded_);
  if (!options.where.empty()) KeepMatching(options.where, subjects);
  if (options.only_cold) KeepCold(model);
  if (options.only) KeepNamed(only, ids.size());
  Arrange(options, ids, subjects);
}

void Filter::KeepMatching(std::span<const Condition> conditions, Subjects subjects) {
  const AttributeIndex& index = *arrangement_.attributes;
  std::vector<Term> terms;
  for (const Condition& condition : conditions) terms.push_back(TermOf(index, condition, subjects));
  for (const Term& term : terms) std::ranges::move(UnknownExclusions(index, term), std::back_inserter(unknown_));
  const std::shared_ptr<const Matches> matches = index.MeetingAll(std::move(terms));
  for (const int32_t unmet : matches->unmet) unknown_.push_back(Spell(conditions[unmet]));
  allowed_ = {matches, &matches->mask};
}

void Filter::KeepCold(const Model& model) {
  const std::shared_ptr<const ItemMask>& cold = DataOf(model).cold_items;
  if (cold == nullptr) {
    throw FailedPrecondition(
        "the model has no cold items, since it has no item features; train it with --items FILE and --item-features "
        "auto");
  }
  if (allowed_ == nullptr) {
    allowed_ = cold;
    return;
  }
  ItemMask both = *cold;
  KeepOnly(*allowed_, both);
  allowed_ = std::make_shared<const ItemMask>(std::move(both));
}

void Filter::KeepNamed(std::span<const int32_t> rows, int32_t row_count) {
  ItemMask named(row_count);
  for (const int32_t row : rows) named[row] = allowed_ ? (*allowed_)[row] : 1;
  allowed_ = std::make_shared<const ItemMask>(std::move(named));
}

void Filter::Arrange(const ListOptions& options, const data::Ids& ids, Subjects subjects) {
  const AttributeIndex& index = *arrangement_.attributes;
  arrangement_.offset = options.offset;
  for (const int32_t row : FindRows(options.pin, ids)) {
    if (std::ranges::count(arrangement_.pins, row) == 0) arrangement_.pins.push_back(row);
  }
  for (const Cap& cap : options.max_per) arrangement_.caps.push_back({index.table().Column(cap.column), cap.most});
  for (const Boost& boost : options.boost) {
    arrangement_.boosts.push_back({index.Meeting(TermOf(index, boost.condition, subjects)), boost.places});
    if (arrangement_.boosts.back().items.empty()) unknown_.push_back(Spell(boost.condition));
  }
}

RowOptions Filter::rows() const {
  RowOptions options = {.limits = {.n = n_, .excluded = excluded_},
                        .include_seen = include_seen_,
                        .only_seen = only_seen_,
                        .arrangement = arrangement_.changes_nothing() ? nullptr : &arrangement_};
  if (allowed_) options.limits.allowed = *allowed_;
  return options;
}

std::vector<int32_t> Filter::FindRows(const std::vector<std::string>& named, const data::Ids& ids) {
  std::vector<int32_t> rows;
  for (const std::string& id : named) {
    if (const int32_t row = ids.Find(id); row != kUnknownRow) {
      rows.push_back(row);
    } else {
      unknown_.push_back(id);
    }
  }
  return rows;
}

bool DependsOnSubject(const ListOptions& options) {
  return std::ranges::any_of(options.where, NamesTheItem) ||
         std::ranges::any_of(options.boost, NamesTheItem, &Boost::condition);
}

std::vector<std::string> ShownColumns(const Model& model, std::span<const std::string> names) {
  const Attributes& table = DataOf(model).attributes;
  std::vector<std::string> columns;
  const auto add = [&](std::string_view name) {
    columns.emplace_back(table.columns.Key(table.Column(name)));
    RequireAtMost(columns.size(), kMostShownColumns, "columns to show");
  };
  for (const std::string& name : names) table.FindColumn(name) ? add(name) : ForEachPart(name, ",", add);
  DropRepeatedNames(columns);
  return columns;
}

void PrepareFilters(const Model& model) { DataOf(model).attribute_index->Prepare(); }

}  // namespace walnut::models
