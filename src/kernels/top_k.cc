// Only exact scores ever enter a list. A batch is screened first, against bars that lie below each list's worst score
// by more than the screen can err, so the screen changes the time and never the result.
#include "kernels/top_k.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "kernels/dot.h"
#include "kernels/int8_screen.h"
#include "kernels/screen.h"

namespace walnut::kernels {
namespace {

constexpr int64_t kFewQueries = 6;           // Below this, computing every score exactly beats screening.
constexpr int64_t kSliceElements = 1 << 19;  // Of the items: the least that is worth a thread.
constexpr int64_t kInt8SliceElements = 1 << 22;
constexpr int64_t kBlockItems = Int8Items::kBlockItems;

// Whether `a` ranks above `b`.
struct Better {
  const Catalogue* catalogue;

  bool operator()(ScoredItem a, ScoredItem b) const {
    if (a.score != b.score) [[likely]]
      return a.score > b.score;
    return catalogue->before ? catalogue->before(a.item, b.item) : a.item < b.item;
  }
};

// The best items that one query has met so far.
class Shortlist {
 public:
  Shortlist(const Catalogue& catalogue, int64_t count, std::span<const int32_t> excluded)
      : better_{&catalogue}, count_(count), excluded_(excluded) {
    heap_.reserve(count);
  }

  // No lower score can enter.
  float bar() const { return bar_; }

  void Offer(ScoredItem candidate) {
    if (!(candidate.score >= bar_)) return;
    if (std::ranges::binary_search(excluded_, candidate.item)) return;
    if (std::ranges::binary_search(better_.catalogue->excluded, candidate.item)) return;
    if (std::ssize(heap_) < count_) {
      heap_.push_back(candidate);
      if (std::ssize(heap_) < count_) return;
      std::ranges::make_heap(heap_, better_);
    } else if (better_(candidate, heap_.front())) {
      ReplaceWorst(candidate);
    }
    bar_ = heap_.front().score;
  }

  // In no order.
  std::vector<ScoredItem> Take() && { return std::move(heap_); }

 private:
  // One descent, where the standard library's pop and push would take two.
  void ReplaceWorst(ScoredItem candidate) {
    int64_t hole = 0;
    for (int64_t child = 1; child < count_; child = 2 * hole + 1) {
      if (child + 1 < count_) child += better_(heap_[child], heap_[child + 1]);
      if (!better_(candidate, heap_[child])) break;
      heap_[hole] = heap_[child];
      hole = child;
    }
    heap_[hole] = candidate;
  }

  Better better_;
  int64_t count_;
  std::span<const int32_t> excluded_;
  std::vector<ScoredItem> heap_;  // Once full, a heap with the worst on top.
  float bar_ = -INFINITY;
};

bool IsAllowed(const Catalogue& catalogue, int64_t item) {
  const bool passes_first = catalogue.allowed.empty() || catalogue.allowed[item] != 0;
  const bool passes_second = catalogue.also_allowed.empty() || catalogue.also_allowed[item] != 0;
  return passes_first && passes_second;
}

// Returns those of the rows that the masks allow, which it writes to `room`.
std::span<const int32_t> AllowedOf(const Catalogue& catalogue, std::span<const int32_t> rows, std::span<int32_t> room) {
  for (const std::span<const uint8_t> mask : {catalogue.allowed, catalogue.also_allowed}) {
    if (mask.empty()) continue;
    size_t size = 0;
    for (const int32_t row : rows) {
      room[size] = row;
      size += mask[row] != 0;
    }
    rows = room.first(size);
  }
  return rows;
}

// Returns a bit for each of the `count` items from `first` on, at most 64, that the mask allows. It reads eight at a
// time and without a branch, so that a sparse mask is quick to read.
uint64_t AllowedBits(std::span<const uint8_t> mask, int64_t first, int64_t count) {
  static_assert(std::endian::native == std::endian::little);
  if (mask.empty()) return ~uint64_t{0} >> (64 - count);
  constexpr uint64_t kLowBits = 0x7F7F7F7F7F7F7F7F;
  uint64_t bits = 0;
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) {
    uint64_t word = 0;
    std::memcpy(&word, &mask[first + i], sizeof(word));
    const uint64_t top_bits = (((word & kLowBits) + kLowBits) | word) & ~kLowBits;  // Of the bytes that are not zero.
    bits |= (top_bits * 0x0002040810204081 >> 56) << i;  // The product gathers them in its top byte.
  }
  for (; i < count; ++i) bits |= static_cast<uint64_t>(mask[first + i] != 0) << i;
  return bits;
}

float Scaled(const Catalogue& catalogue, int32_t item, float dot) {
  return catalogue.scales.empty() ? dot : dot * catalogue.scales[item];
}

// For at most kBlockItems rows.
void OfferRows(std::span<const float> query, const Catalogue& catalogue, std::span<const int32_t> rows,
               Shortlist& list) {
  std::array<float, kBlockItems> dots;
  DotRows(query, catalogue.items, rows, {dots.data(), rows.size()});
  for (size_t e = 0; e < rows.size(); ++e) {
    const float score = Scaled(catalogue, rows[e], dots[e]);
    if (score >= list.bar()) list.Offer({rows[e], score});
  }
}

// Each scan offers a slice of the items, here [begin, end), to the lists, one for each query.
void ScanExactly(MatrixView<const float> queries, const Catalogue& catalogue, int64_t begin, int64_t end,
                 std::span<Shortlist> lists) {
  std::optional<Int8Screen> screen;  // Under a sparse mask, an index still saves fetching the short items.
  if (catalogue.int8_items != nullptr) screen.emplace(*catalogue.int8_items, queries);
  std::array<int32_t, kBlockItems> rows;
  std::array<int32_t, kBlockItems> room;
  for (int64_t item = begin; item < end;) {
    size_t size = 0;
    for (; item < end && size + 64 <= kBlockItems; item += 64) {
      for (uint64_t bits = AllowedBits(catalogue.allowed, item, std::min<int64_t>(64, end - item)); bits != 0;
           bits &= bits - 1) {
        const auto row = static_cast<int32_t>(item + std::countr_zero(bits));
        rows[size] = row;
        size += catalogue.also_allowed.empty() || catalogue.also_allowed[row] != 0;
      }
    }
    for (int64_t q = 0; q < queries.rows(); ++q) {
      const std::span<const int32_t> allowed(rows.data(), size);
      OfferRows(queries.Row(q), catalogue, screen ? screen->LongEnough(q, lists[q].bar(), allowed, room) : allowed,
                lists[q]);
    }
  }
}

void ScanWithScreen(MatrixView<const float> queries, const Catalogue& catalogue, const ScreenError& error,
                    int64_t begin, int64_t end, std::span<Shortlist> lists) {
  const PackedMatrix<float> packed(Transposed(queries));
  const uint64_t present = ~uint64_t{0} >> (kScreenQueries - queries.rows());
  std::array<float, kScreenQueries> margins;
  for (int64_t q = 0; q < queries.rows(); ++q) margins[q] = error.For(queries.Row(q));
  std::array<float, kScreenQueries> bars;
  bars.fill(-INFINITY);

  std::array<uint64_t, 24> passed;  // Few, so that the bars are fresh and the items still in the L1 cache.
  for (int64_t first = begin; first < end; first += std::ssize(passed)) {
    const int64_t size = std::min(std::ssize(passed), end - first);
    Screen(catalogue.items.Rows(first, first + size),
           catalogue.scales.empty() ? catalogue.scales : catalogue.scales.subspan(first, size), packed, bars, passed);
    uint32_t wanted = 0;
    for (int64_t i = 0; i < size; ++i) wanted |= static_cast<uint32_t>((passed[i] & present) != 0) << i;
    for (; wanted != 0; wanted &= wanted - 1) {
      const auto item = static_cast<int32_t>(first + std::countr_zero(wanted));
      if (!IsAllowed(catalogue, item)) continue;
      for (uint64_t bits = passed[item - first] & present; bits != 0; bits &= bits - 1) {
        const int q = std::countr_zero(bits);
        lists[q].Offer({item, Scaled(catalogue, item, Dot(queries.Row(q), catalogue.items.Row(item)))});
        bars[q] = lists[q].bar() - margins[q];
      }
    }
  }
}

// The slices take the blocks in turn, since the best items are mostly in the first ones. They tell each other their
// bars, through `shared_bars`. A lost race there leaves a lower bar, which is safe.
void ScanInt8(MatrixView<const float> queries, const Catalogue& catalogue, int64_t slice, int64_t slices,
              std::span<Shortlist> lists, std::span<std::atomic<float>> shared_bars) {
  Int8Screen screen(*catalogue.int8_items, queries);
  std::vector<float> bars(queries.rows(), -INFINITY);
  std::array<int32_t, kBlockItems> room;
  const auto offer = [&](int64_t q, std::span<const int32_t> rows) {
    OfferRows(queries.Row(q), catalogue, rows, lists[q]);
    if (lists[q].bar() > bars[q]) shared_bars[q].store(bars[q] = lists[q].bar(), std::memory_order_relaxed);
  };
  const int64_t blocks = catalogue.int8_items->blocks();
  for (int64_t block = slice; block < blocks && !screen.is_finished(); block += slices) {
    for (int64_t q = 0; slices > 1 && q < queries.rows(); ++q) {
      bars[q] = std::max(bars[q], shared_bars[q].load(std::memory_order_relaxed));
    }
    // Until a list is full, nothing can be screened out. That lasts long if a mask allows only the shortest items.
    if (std::ranges::max(bars) == -INFINITY) {
      const std::span<const int32_t> rows = AllowedOf(catalogue, catalogue.int8_items->block(block).rows, room);
      for (int64_t q = 0; q < queries.rows(); ++q) offer(q, rows);
      continue;
    }
    screen.Screen(block, std::min(block + slices, blocks - 1), bars,
                  [&](int64_t q, std::span<const int32_t> rows) { offer(q, AllowedOf(catalogue, rows, room)); });
  }
}

// Estimates the share of the items that the masks allow, from a sample. It only chooses the faster scan, so an error
// changes no list. The golden ratio spreads the sample evenly, and keeps it out of step with any pattern in the rows.
double AllowedShare(const Catalogue& catalogue) {
  if (catalogue.allowed.empty() && catalogue.also_allowed.empty()) return 1;
  const int64_t items = catalogue.items.rows();
  const int64_t samples = std::min<int64_t>(items, 512);
  int64_t allowed = 0;
  for (int64_t i = 0; i < samples; ++i) {
    const int64_t fraction = static_cast<uint32_t>(i * 2'654'435'769);
    allowed += IsAllowed(catalogue, samples == items ? i : (fraction * items) >> 32);
  }
  return static_cast<double>(allowed) / static_cast<double>(samples);
}

// A screen scores every item, and the exact scan only those that are allowed. For each item, the float screen is about
// four times as fast. The int8 screen gains more, since the exact scan must fetch scattered rows of four times the
// size.
bool IsWorthScreening(const Catalogue& catalogue) {
  return AllowedShare(catalogue) >= (catalogue.int8_items != nullptr ? 1.0 / 16 : 1.0 / 4);
}

}  // namespace

std::vector<std::vector<ScoredItem>> TopK(MatrixView<const float> queries, const Catalogue& catalogue, int64_t count,
                                          std::span<const std::span<const int32_t>> excluded) {
  const int64_t n = queries.rows();
  const int64_t m = catalogue.items.rows();
  count = std::min(count, m);
  if (n == 0 || count <= 0) return std::vector<std::vector<ScoredItem>>(n);
  std::optional<ScreenError> error;
  const bool scans_int8 = catalogue.int8_items != nullptr && IsWorthScreening(catalogue);
  if (!scans_int8 && n >= kFewQueries && IsWorthScreening(catalogue)) error.emplace(catalogue.items, catalogue.scales);

  // A task is a group of queries, and a slice of the items if the groups are too few to go round.
  const int64_t groups = CeilDiv(n, kScreenQueries);
  const int64_t most_slices = m * queries.cols() / (scans_int8 ? kInt8SliceElements : kSliceElements);
  const int64_t slices = std::max<int64_t>(1, std::min(ThreadCount() / groups, most_slices));
  const int64_t slice_items = CeilDiv(m, slices);
  std::vector<std::vector<ScoredItem>> found(slices * n);
  std::vector<std::atomic<float>> bars(n);
  for (std::atomic<float>& bar : bars) bar.store(-INFINITY, std::memory_order_relaxed);
  ParallelFor(groups * slices, 1, [&](int64_t task, int64_t) {
    const int64_t slice = task % slices;
    const int64_t first = task / slices * kScreenQueries;
    const MatrixView<const float> group = queries.Rows(first, std::min(first + kScreenQueries, n));
    std::vector<Shortlist> lists;
    lists.reserve(group.rows());
    for (int64_t q = first; q < first + group.rows(); ++q) {
      lists.emplace_back(catalogue, count, excluded.empty() ? std::span<const int32_t>() : excluded[q]);
    }
    const int64_t begin = slice * slice_items;
    const int64_t end = std::min(begin + slice_items, m);
    if (error) {
      ScanWithScreen(group, catalogue, *error, begin, end, lists);
    } else if (scans_int8) {
      ScanInt8(group, catalogue, slice, slices, lists, std::span(bars).subspan(first));
    } else {
      ScanExactly(group, catalogue, begin, end, lists);
    }
    for (int64_t q = 0; q < group.rows(); ++q) found[slice * n + first + q] = std::move(lists[q]).Take();
  });

  ParallelFor(n, kScreenQueries, [&](int64_t begin, int64_t end) {
    for (int64_t q = begin; q < end; ++q) {
      std::vector<ScoredItem>& list = found[q];
      for (int64_t other = q + n; other < slices * n; other += n) {
        list.insert(list.end(), found[other].begin(), found[other].end());
      }
      std::ranges::sort(list, Better{&catalogue});
      list.resize(std::min(std::ssize(list), count));
    }
  });
  found.resize(n);
  return found;
}

}  // namespace walnut::kernels
