#include "models/kinds/sequence/batches.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arithmetic.h"
#include "models/kinds/sequence/context.h"

namespace walnut::models::sequence {
namespace {

// The probability of hiding a window's event types and, independently, its times. A caller may give a history without
// them, so the network must learn to cope.
constexpr double kHiddenContext = 0.1;

// Returns the factor for which min(1, factor * weight) sums to `size`. `size` must be below the number of weights.
double FactorToReach(std::span<const double> weights, int64_t size) {
  double factor = 0;
  for (int64_t capped_before = -1;;) {  // Repeats until a round caps no more weights than the last.
    int64_t capped = 0;
    double rest = 0;
    for (const double weight : weights) {
      capped += factor * weight >= 1 ? 1 : 0;
      rest += factor * weight >= 1 ? 0 : weight;
    }
    if (capped <= capped_before || capped >= size) return factor;
    capped_before = capped;
    factor = static_cast<double>(size - capped) / rest;
  }
}

}  // namespace

int64_t CountTargets(const Histories& histories) {
  int64_t targets = 0;
  for (int64_t h = 0; h < histories.size(); ++h) targets += std::max<int64_t>(histories.Length(h) - 1, 0);
  return targets;
}

CandidateSampler::CandidateSampler(std::span<const int64_t> counts, int64_t size) : ends_(counts.size() + 1) {
  std::vector<double> weights(counts.size());
  std::ranges::transform(counts, weights.begin(), [](int64_t count) { return static_cast<double>(count + 1); });
  const double factor = size < std::ssize(counts) ? FactorToReach(weights, size) : 1;
  for (size_t item = 0; item < counts.size(); ++item) {
    const double chance = std::min(1.0, factor * weights[item]);
    ends_[item + 1] = ends_[item] + static_cast<int64_t>(std::ceil(chance * kSpacing));
  }
}

Tensor CandidateSampler::Draw(Random& random) const {
  std::vector<int64_t> items;
  auto end = ends_.begin();
  for (int64_t tooth = random.Below(kSpacing); tooth < ends_.back(); tooth += kSpacing) {
    end = std::upper_bound(end, ends_.end(), tooth);
    items.push_back(end - ends_.begin() - 1);
  }
  return Tensor::Of<int64_t>({std::ssize(items)}, items);
}

std::vector<Window> CutWindows(const Histories& histories, std::span<const int32_t> withheld, int64_t most_events) {
  std::vector<Window> windows;
  for (int64_t h = 0; h < histories.size(); ++h) {
    const int64_t first = histories.offsets[h];
    const int64_t last = histories.offsets[h + 1] - 1 - (withheld.empty() ? 0 : withheld[h]);
    for (int64_t end = last; end > first;) {
      const int64_t begin = std::max(first, end - most_events);
      windows.push_back({begin, static_cast<int32_t>(end - begin), begin == first, last});
      end = begin;
    }
  }
  return windows;
}

Batches::Batches(const Histories& histories, const Architecture& architecture, const CandidateSampler& sampler,
                 std::vector<Window> windows, int64_t batch_size, uint64_t seed, double look_ahead)
    : histories_(histories),
      architecture_(architecture),
      sampler_(sampler),
      windows_(std::move(windows)),
      seed_(seed),
      look_ahead_(look_ahead) {
  Shuffle(windows_, Random(Mix(seed)));
  for (const Window& window : windows_) events_ += window.length;
  if (events_ == 0) return;
  // The batches are equal in size, because a small last batch would give a noisy step.
  const int64_t share = CeilDiv(events_, CeilDiv(events_, batch_size));
  int64_t dealt = 0;
  for (int64_t w = 0; w < std::ssize(windows_); ++w) {
    dealt += windows_[w].length;
    if (dealt >= std::min(events_, std::ssize(starts_) * share)) starts_.push_back(w + 1);
  }
}

Batch Batches::operator[](int64_t index) const {
  const std::span windows = std::span(windows_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  std::vector<int64_t> offsets = {0};
  for (const Window& window : windows) offsets.push_back(offsets.back() + window.length);

  Random random(seed_, index);
  Batch batch = {.items = Tensor::Uninitialized(DType::kInt64, {offsets.back()}),
                 .context = Tensor::Uninitialized(DType::kFloat32, {offsets.back(), ContextWidth(architecture_)}),
                 .targets = Tensor::Uninitialized(DType::kInt64, {offsets.back()}),
                 .candidates = sampler_.Draw(random),
                 .seed = Tensor::Scalar(static_cast<int64_t>(random.Next()))};
  for (size_t w = 0; w < windows.size(); ++w) {
    std::copy_n(&histories_.items[windows[w].begin], windows[w].length, &batch.items.Flat<int64_t>()[offsets[w]]);
    WriteTargets(windows[w], random, batch.targets.Flat<int64_t>().subspan(offsets[w], windows[w].length));
    WriteContexts(windows[w], random, batch.context.Matrix<float>().Rows(offsets[w], offsets[w + 1]));
  }
  batch.items.set_lod({std::move(offsets)});
  return batch;
}

void Batches::WriteTargets(const Window& window, Random& random, std::span<int64_t> targets) const {
  for (int64_t i = 0; i < window.length; ++i) {
    int64_t target = window.begin + i + 1;
    while (look_ahead_ > 0 && target < window.last_target && random.Uniform() < look_ahead_) ++target;
    targets[i] = histories_.items[target];
  }
}

void Batches::WriteContexts(const Window& window, Random& random, MatrixView<float> contexts) const {
  Histories shown = histories_;
  if (random.Uniform() < kHiddenContext) shown.types = {};
  if (random.Uniform() < kHiddenContext) shown.times = {};
  int64_t previous_time = window.opens_history ? kNoTime : shown[window.begin - 1].time;
  for (int64_t i = 0; i < window.length; ++i) {
    const Event event = shown[window.begin + i];
    WriteContext(architecture_, event, previous_time, contexts.Row(i));
    previous_time = event.time;
  }
}

}  // namespace walnut::models::sequence
