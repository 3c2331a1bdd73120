#include "models/catalogue/attribute_index.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "core/arithmetic.h"
#include "core/progress.h"

namespace walnut::models {
namespace {

// The eight bytes of a mask for each byte of an ItemBits.
constexpr auto kBytesOfBits = [] {
  std::array<std::array<uint8_t, 8>, 256> table = {};
  for (size_t bits = 0; bits < table.size(); ++bits) {
    for (size_t bit = 0; bit < 8; ++bit) table[bits][bit] = (bits >> bit) & 1;
  }
  return table;
}();

ItemMask MaskOf(const ItemBits& bits, int32_t item_count) {
  ItemMask mask(64 * bits.size());
  uint8_t* out = mask.data();
  for (uint64_t word : bits) {
    for (int byte = 0; byte < 8; ++byte, word >>= 8, out += 8) std::memcpy(out, kBytesOfBits[word & 0xFF].data(), 8);
  }
  mask.resize(item_count);
  return mask;
}

}  // namespace

AttributeIndex::AttributeIndex(Attributes attributes, data::Ids items)
    : attributes_(std::move(attributes)), items_(std::move(items)), columns_(attributes_.columns.size()) {}

void AttributeIndex::Prepare() const {
  for (int32_t column = 0; column < attributes_.columns.size(); ++column) IndexOf(column);
}

const ColumnIndex& AttributeIndex::IndexOf(int32_t column) const {
  const auto find_items = [&] {
    std::vector<int32_t> items(attributes_.ids.size());
    for (int32_t row = 0; row < std::ssize(items); ++row) items[row] = items_.Find(attributes_.ids.Key(row));
    return items;
  };
  return columns_[column].Get(
      [&] { return ColumnIndex(attributes_, column, item_of_row_.Get(find_items), items_.size()); });
}

std::shared_ptr<const ItemMask> AttributeIndex::Matching(std::span<const Condition> conditions,
                                                         std::vector<std::string>& unmet) const {
  std::vector<Term> terms;
  for (const Condition& condition : conditions) {
    const int32_t column = attributes_.Column(condition.column);
    terms.push_back({column, IndexOf(column).Find(condition.value)});
    if (terms.back().values.empty()) unmet.push_back(condition.column + "=" + condition.value);
  }
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  if (std::shared_ptr<const ItemMask> known = Recall(terms)) return known;
  auto mask = std::make_shared<const ItemMask>(Evaluate(terms));
  Remember(std::move(terms), mask);
  return mask;
}

ItemMask AttributeIndex::Evaluate(std::span<const Term> terms) const {
  ItemBits meeting_all(CeilDiv(items_.size(), 64), ~uint64_t{0});
  ItemBits meeting_one(meeting_all.size());
  for (const Term& term : terms) {
    CheckCancelled();
    std::ranges::fill(meeting_one, 0);
    for (const int32_t value : term.values) IndexOf(term.column).AddItems(value, meeting_one);
    std::ranges::transform(meeting_all, meeting_one, meeting_all.begin(), std::bit_and());
    if (std::ranges::all_of(meeting_all, std::logical_not())) break;
  }
  return MaskOf(meeting_all, items_.size());
}

std::shared_ptr<const ItemMask> AttributeIndex::Recall(const std::vector<Term>& terms) const {
  const std::unique_lock lock(cache_mutex_, std::try_to_lock);
  if (!lock) return nullptr;
  const auto found = std::ranges::find(cache_, terms, &CachedMask::terms);
  if (found == cache_.end()) return nullptr;
  cache_.splice(cache_.begin(), cache_, found);
  return found->mask;
}

void AttributeIndex::Remember(std::vector<Term> terms, std::shared_ptr<const ItemMask> mask) const {
  size_t bytes = mask->size();
  for (const Term& term : terms) bytes += sizeof(Term) + sizeof(int32_t) * term.values.capacity();
  const std::unique_lock lock(cache_mutex_, std::try_to_lock);
  if (!lock) return;
  cache_.push_front({std::move(terms), std::move(mask), bytes});
  cached_bytes_ += bytes;
  while (cache_.size() > kMostCachedMasks || (cached_bytes_ > kMostCachedBytes && cache_.size() > 1)) {
    cached_bytes_ -= cache_.back().bytes;
    cache_.pop_back();
  }
}

}  // namespace walnut::models
