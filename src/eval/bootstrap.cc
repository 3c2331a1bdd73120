#include "eval/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numbers>

#include "core/parallel.h"
#include "core/random.h"

namespace walnut::eval {
namespace {

constexpr int64_t kMaxBlocks = 2048;
constexpr int64_t kResamples = 999;

// The bootstrap is overconfident about a handful of users. Fewer than six cannot pass a sign test at 5% even when they
// all agree, so they decide nothing.
constexpr int64_t kLeastDiffering = 6;

// Plain percentiles are too narrow for few users: with ten, equals would differ one time in ten. So the tails shrink
// from 2.5% as far as Student's t would widen a normal interval, of which `stretch` is a close fit.
Estimate WithInterval(double value, std::vector<double> resampled, int64_t users) {
  const double stretch = 1 + 1.8 / std::max(static_cast<double>(users) - 2, 1.0);
  const double share = std::erfc(1.96 * stretch / std::numbers::sqrt2) / 2;
  const int64_t tail = std::max<int64_t>(std::llround(share * (kResamples + 1)) - 1, 0);
  std::ranges::sort(resampled);
  return {.value = value, .low = resampled[tail], .high = resampled[kResamples - 1 - tail]};
}

}  // namespace

Blocks::Blocks(int64_t users, uint64_t seed)
    : size_(std::min(users, kMaxBlocks)), dealt_(users > kMaxBlocks), seed_(seed) {}

int64_t Blocks::Of(int64_t user) const { return dealt_ ? Random(~seed_, user).Below(size_) : user; }

Mean::Mean(const Blocks& blocks, Form form) : blocks_(blocks), form_(form), sums_(blocks.size()) {}

void Mean::Add(int64_t user, double value) {
  Tally& block = sums_[blocks_.Of(user)];
  block.sum += value;
  ++block.count;
}

Estimate Mean::Summary() const { return WithInterval(value(), Resample(), FilledBlocks()); }

Lead Mean::Over(const Mean& other) const {
  std::vector<double> differences = Resample();
  std::ranges::transform(differences, other.Resample(), differences.begin(), std::minus());
  Lead lead = {.difference = WithInterval(value() - other.value(), std::move(differences), FilledBlocks())};
  int64_t differing = 0;
  for (size_t block = 0; block < sums_.size(); ++block) differing += sums_[block].sum != other.sums_[block].sum;
  if (differing < kLeastDiffering) return lead;
  if (lead.difference.low > 0) lead.verdict = Verdict::kBetter;
  if (lead.difference.high < 0) lead.verdict = Verdict::kWorse;
  return lead;
}

double Mean::Value(const Tally& total) const {
  const double mean = total.count == 0 ? 0 : total.sum / static_cast<double>(total.count);
  return form_ == Form::kRoot ? std::sqrt(mean) : mean;
}

Mean::Tally Mean::Total() const {
  Tally total;
  for (const Tally& block : sums_) total = {total.sum + block.sum, total.count + block.count};
  return total;
}

int64_t Mean::FilledBlocks() const { return std::ssize(sums_) - std::ranges::count(sums_, 0, &Tally::count); }

std::vector<double> Mean::Resample() const {
  std::vector<Tally> filled;
  std::ranges::copy_if(sums_, std::back_inserter(filled), [](const Tally& block) { return block.count > 0; });
  std::vector<double> values(kResamples);
  ParallelFor(kResamples, 128, [&](int64_t begin, int64_t end) {
    for (int64_t resample = begin; resample < end; ++resample) {
      Random random(blocks_.seed(), resample);
      Tally total;
      for (size_t draw = 0; draw < filled.size(); ++draw) {
        const Tally& block = filled[random.Below(std::ssize(filled))];
        total = {total.sum + block.sum, total.count + block.count};
      }
      values[resample] = Value(total);
    }
  });
  return values;
}

}  // namespace walnut::eval
