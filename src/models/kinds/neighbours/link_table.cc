#include "models/kinds/neighbours/link_table.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "core/prefetch.h"
#include "core/progress.h"

namespace walnut::models::neighbours {
namespace {

constexpr int64_t kRowsInBlock = 128;

struct LinkBlock {
  std::vector<int32_t> targets;
  std::vector<uint16_t> units;

  // Returns how many of the links it kept.
  int64_t Append(ItemList links) {
    constexpr float kMostUnits = std::numeric_limits<uint16_t>::max();
    std::erase_if(links, [](kernels::ScoredItem link) { return link.score < kWeightUnit / 2; });
    std::ranges::sort(links, {}, &kernels::ScoredItem::item);
    for (const auto [target, weight] : links) {
      targets.push_back(target);
      units.push_back(static_cast<uint16_t>(std::min(weight / kWeightUnit + 0.5F, kMostUnits)));
    }
    return std::ssize(links);
  }
};

}  // namespace

float Links::WeightTo(int32_t target) const {
  const auto found = std::ranges::lower_bound(targets, target);
  return found != targets.end() && *found == target ? weight(found - targets.begin()) : 0;
}

LinkTable::LinkTable(int32_t rows, FunctionRef<ItemList(int32_t)> links_of) {
  Buffer<int64_t> offsets(rows + 1, 0);
  std::vector<LinkBlock> blocks(CeilDiv(rows, kRowsInBlock));
  Stage stage("linking", rows);
  ParallelFor(rows, kRowsInBlock, [&](int64_t begin, int64_t end) {
    LinkBlock block;
    for (auto row = static_cast<int32_t>(begin); row < end; ++row) offsets[row + 1] = block.Append(links_of(row));
    blocks[begin / kRowsInBlock] = block;  // The copy has no spare capacity.
    stage.Advance(end - begin);
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  Buffer<int32_t> targets(offsets.back());
  Buffer<uint16_t> units(offsets.back());
  ParallelFor(rows, kRowsInBlock, [&](int64_t begin, int64_t) {
    const LinkBlock block = std::move(blocks[begin / kRowsInBlock]);
    std::ranges::copy(block.targets, targets.begin() + offsets[begin]);
    std::ranges::copy(block.units, units.begin() + offsets[begin]);
  });
  offsets_ = SharedArray(std::move(offsets));
  targets_ = SharedArray(std::move(targets));
  units_ = SharedArray(std::move(units));
}

LinkTable LinkTable::Load(const PartReader& part, int32_t rows, int32_t targets) {
  LinkTable table;
  table.offsets_ = part.Array<int64_t>("offsets");
  table.targets_ = part.Rows("targets", targets);
  table.units_ = part.Array<uint16_t>("weights");
  part.Require(AreOffsets(table.offsets_.span(), rows, std::ssize(table.targets_)), "offsets");
  part.Require(table.units_.size() == table.targets_.size(), "weights");
  return table;
}

void LinkTable::Save(PartWriter part) const {
  part.AddArray("offsets", offsets_);
  part.AddArray("targets", targets_);
  part.AddArray("weights", units_);
}

void LinkTable::Fetch(int32_t row) const {
  const Links links = Of(row);
  for (int64_t link = 0; link < links.size(); link += kAlignment / sizeof(int32_t)) Prefetch(&links.targets[link]);
  for (int64_t link = 0; link < links.size(); link += kAlignment / sizeof(uint16_t)) Prefetch(&links.units[link]);
}

}  // namespace walnut::models::neighbours
