// Scores lie as [candidate, query], so that a query's maximum and sum stay within a SIMD lane. They are made a chunk of
// candidates at a time, and exponentiated against the running maximum while the chunk is still in the cache.
#include "kernels/softmax.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/arithmetic.h"
#include "core/parallel.h"
#include "kernels/dot.h"
#include "kernels/matmul.h"
#include "kernels/rowwise.h"

namespace walnut::kernels {
namespace {

constexpr int64_t kBlock = kExponentColumns;  // Queries.
constexpr int64_t kChunk = 192;               // Candidates.

using PerQuery = std::array<float, kBlock>;

// Blocks are dealt to groups, each of which sums its own share of the candidates' gradients. Their number must not
// follow the threads', or the order of that sum would.
int64_t MostGroups(const SoftmaxInputs& inputs) {
  constexpr size_t kFloatsForShares = size_t{1} << 23;
  const size_t fit = kFloatsForShares / (inputs.candidates.size() * inputs.table.cols() + 1);
  return static_cast<int64_t>(std::bit_floor(std::clamp<size_t>(fit, 2, 16)));
}

// A row and a bias for each candidate, or the gradients of those.
struct Classes {
  MatrixView<float> rows;
  std::span<float> bias;
};

// Cuts the scratch memory into its parts.
class Workspace {
 public:
  explicit Workspace(const SoftmaxInputs& inputs, float* memory = nullptr)
      : memory_(memory),
        count_(std::ssize(inputs.candidates)),
        width_(inputs.table.cols()),
        groups_(std::min(MostGroups(inputs), CeilDiv(inputs.queries.rows(), kBlock))),
        workers_(std::min<int64_t>(groups_, ThreadCount())) {}

  int64_t groups() const { return groups_; }
  int64_t workers() const { return workers_; }
  int64_t size() const { return ClassesStart(groups_ + 1); }

  MatrixView<float> Scores(int64_t worker) const { return {memory_ + worker * count_ * kBlock, count_, kBlock}; }
  Classes Share(int64_t group) const { return ClassesAt(group); }
  Classes Candidates() const { return ClassesAt(groups_); }

 private:
  int64_t ClassesStart(int64_t index) const {
    return workers_ * count_ * kBlock + index * RoundUp(count_ * (width_ + 1), kLine<float>);
  }
  Classes ClassesAt(int64_t index) const {
    float* start = memory_ + ClassesStart(index);
    return {{start, count_, width_}, {start + count_ * width_, static_cast<size_t>(count_)}};
  }

  float* memory_;
  int64_t count_;
  int64_t width_;
  int64_t groups_;
  int64_t workers_;
};

float BiasOf(const SoftmaxInputs& inputs, int64_t row) { return inputs.bias.empty() ? 0 : inputs.bias[row]; }

void GatherCandidates(const SoftmaxInputs& inputs, Classes to) {
  ParallelFor(to.rows.rows(), 512, [&](int64_t begin, int64_t end) {
    for (int64_t k = begin; k < end; ++k) {
      std::copy_n(inputs.table.Row(inputs.candidates[k]).data(), to.rows.cols(), to.rows.Row(k).data());
      to.bias[k] = BiasOf(inputs, inputs.candidates[k]);
    }
  });
}

// Up to kBlock queries, padded with zeros. A query's rivals are the candidates other than its target.
class QueryBlock {
 public:
  QueryBlock(const SoftmaxInputs& inputs, int64_t first, Classes candidates, MatrixView<float> scores)
      : inputs_(inputs),
        first_(first),
        size_(std::min(kBlock, inputs.queries.rows() - first)),
        candidates_(candidates),
        scores_(scores),
        queries_(kBlock, inputs.queries.cols(), 0),
        mixtures_(kBlock, inputs.queries.cols(), 0),
        shrinks_(CeilDiv(scores.rows(), kChunk)) {
    for (int64_t i = 0; i < size_; ++i) {
      const int64_t target = inputs.targets[first + i];
      std::copy_n(inputs.queries.Row(first + i).data(), queries_.cols(), queries_.Row(i).data());
      target_scores_[i] = Dot(queries_.Row(i), inputs.table.Row(target)) + BiasOf(inputs, target);
      const auto found = std::ranges::lower_bound(inputs.candidates, target);
      if (found != inputs.candidates.end() && *found == target) own_.push_back({found - inputs.candidates.begin(), i});
    }
    maxima_ = target_scores_;
  }

  // Returns the sum of the queries' losses.
  double Forward(bool for_gradients) {
    const PackedMatrix<float> transposed(Transposed(queries_.view()));
    for (int64_t chunk = 0; chunk < std::ssize(shrinks_); ++chunk) {
      const auto [begin, end] = Range(chunk);
      const MatrixView<float> scores = scores_.Rows(begin, end);
      MatMul(candidates_.rows.Rows(begin, end), transposed, scores);
      for (const auto [candidate, query] : own_) {
        if (begin <= candidate && candidate < end) scores_(candidate, query) = -INFINITY;
      }
      ExponentiateColumns(scores, candidates_.bias.subspan(begin, end - begin),
                          {maxima_, rival_sums_, shrinks_[chunk]});
      if (!for_gradients) continue;
      ScaleRows(mixtures_.view(), shrinks_[chunk], mixtures_.view());
      MatMul(Transposed(scores), candidates_.rows.Rows(begin, end), mixtures_.view(), Write::kAccumulate);
    }
    double loss = 0;
    for (int64_t i = 0; i < size_; ++i) loss += std::log(Total(i)) + (maxima_[i] - target_scores_[i]);
    return loss;
  }

  // Writes the gradients of these queries and their targets, and writes or adds the candidates' to `share`.
  void Backward(const SoftmaxGradients& gradients, Classes share, Write write) {
    PerQuery weights = {};  // What makes a rival's exponential into the gradient of its score.
    for (int64_t i = 0; i < size_; ++i) {
      weights[i] = 1 / (Total(i) * static_cast<float>(inputs_.queries.rows()));
      WriteOwnGradients(i, weights[i], gradients);
    }
    Matrix<float> weighted(kBlock, queries_.cols());
    for (int64_t chunk = std::ssize(shrinks_) - 1; chunk >= 0; --chunk) {
      const auto [begin, end] = Range(chunk);
      ScaleRows(queries_.view(), weights, weighted.view());
      MatMul(scores_.Rows(begin, end), weighted.view(), share.rows.Rows(begin, end), write);
      if (!gradients.bias.empty()) {
        MatMul(scores_.Rows(begin, end), MatrixView(weights.data(), kBlock, 1),
               MatrixView(&share.bias[begin], end - begin, 1), write);
      }
      for (int64_t i = 0; i < kBlock; ++i) weights[i] *= shrinks_[chunk][i];
    }
  }

 private:
  struct Cell {
    int64_t candidate;
    int64_t query;
  };

  std::pair<int64_t, int64_t> Range(int64_t chunk) const {
    return {chunk * kChunk, std::min((chunk + 1) * kChunk, scores_.rows())};
  }

  float Total(int64_t i) const { return rival_sums_[i] + std::exp(target_scores_[i] - maxima_[i]); }

  void WriteOwnGradients(int64_t i, float weight, const SoftmaxGradients& gradients) const {
    const int64_t t = first_ + i;
    const float slope = -rival_sums_[i] * weight;  // In the target's score.
    Combine(weight, mixtures_.Row(i), slope, inputs_.table.Row(inputs_.targets[t]), gradients.queries.Row(t));
    ScaleRows(queries_.view().Rows(i, i + 1), {&slope, 1}, gradients.table.Rows(t, t + 1));
    if (!gradients.bias.empty()) gradients.bias[t] = slope;
  }

  const SoftmaxInputs& inputs_;
  int64_t first_;
  int64_t size_;
  Classes candidates_;
  MatrixView<float> scores_;
  Matrix<float> queries_;
  Matrix<float> mixtures_;         // For each query, the sum of its rivals' rows, each times its exponential.
  std::vector<PerQuery> shrinks_;  // For each chunk, the factor that its maxima put on all exponentials before it.
  std::vector<Cell> own_;          // Where a target is among the candidates.
  PerQuery target_scores_ = {};
  PerQuery maxima_ = {};
  PerQuery rival_sums_ = {};
};

void SumShares(const Workspace& workspace, const SoftmaxGradients& gradients) {
  const int64_t first = gradients.queries.rows();
  ParallelFor(gradients.table.rows() - first, 64, [&](int64_t begin, int64_t end) {
    const auto add = [&](int64_t group, std::span<const float> term, std::span<float> sum) {
      Combine(1, term, group == 0 ? 0 : 1, group == 0 ? term : sum, sum);
    };
    for (int64_t group = 0; group < workspace.groups(); ++group) {
      const Classes share = workspace.Share(group);
      for (int64_t k = begin; k < end; ++k) add(group, share.rows.Row(k), gradients.table.Row(first + k));
      if (gradients.bias.empty()) continue;
      add(group, share.bias.subspan(begin, end - begin), gradients.bias.subspan(first + begin, end - begin));
    }
  });
}

}  // namespace

int64_t SoftmaxScratchSize(const SoftmaxInputs& inputs) { return Workspace(inputs).size(); }

double SoftmaxCrossEntropy(const SoftmaxInputs& inputs, const SoftmaxGradients* gradients, std::span<float> scratch) {
  const int64_t count = inputs.queries.rows();
  if (count == 0) {
    if (gradients == nullptr) return 0;
    for (int64_t k = 0; k < gradients->table.rows(); ++k) std::ranges::fill(gradients->table.Row(k), 0.0F);
    std::ranges::fill(gradients->bias, 0.0F);
    return 0;
  }
  const Workspace workspace(inputs, scratch.data());
  GatherCandidates(inputs, workspace.Candidates());
  std::vector<double> losses(workspace.groups());
  std::atomic<int64_t> next_group = 0;
  ParallelFor(workspace.workers(), 1, [&](int64_t worker, int64_t) {
    for (int64_t group = next_group++; group < workspace.groups(); group = next_group++) {
      for (int64_t first = group * kBlock; first < count; first += workspace.groups() * kBlock) {
        QueryBlock block(inputs, first, workspace.Candidates(), workspace.Scores(worker));
        losses[group] += block.Forward(gradients != nullptr);
        const Write write = first == group * kBlock ? Write::kOverwrite : Write::kAccumulate;
        if (gradients != nullptr) block.Backward(*gradients, workspace.Share(group), write);
      }
    }
  });
  if (gradients != nullptr) SumShares(workspace, *gradients);
  return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(count);
}

}  // namespace walnut::kernels
