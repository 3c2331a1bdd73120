// Weighted alternating least squares on a plain sparse matrix, modelled on TensorFlow 1's WALSModel.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "walnut/settings.h"
#include "walnut/tensor.h"

namespace walnut {

// Observed cells of a matrix, in any order.
struct SparseEntries {
  Tensor indices;  // int64 [nnz, 2]: (row, column), whichever side is being solved.
  Tensor values;   // float32 [nnz]

  // float32 [nnz]. If given, these replace the product of the model's row and column weights.
  std::optional<Tensor> weights;
};

struct WalsOptions {
  double unobserved_weight = 0.1;
  double regularization = 0;

  // An observed cell has the weight unobserved_weight + row weight · column weight. Each vector holds either one weight
  // for all, or one for each row or column. If both are empty, every cell has the same weight.
  std::vector<float> row_weights = {1};
  std::vector<float> col_weights = {1};

  uint64_t seed = 0;  // Seeds the starting factors, which are standard normal.
};

struct WalsLoss {
  double error = 0;         // Σ weight · (value − score)² over all cells, with the value 0 where unobserved.
  double penalty = 0;       // regularization · (|U|² + |V|²)
  double total_weight = 0;  // Σ weight

  double total() const { return error + penalty; }
  double weighted_rmse() const;
};

// The factors of rows, or columns, that are not stored in the model.
struct Projection {
  std::vector<int64_t> ids;  // In order of their first appearance among the entries.
  Tensor factors;            // float32 [ids, factors]
};

// Approximates a sparse matrix by U Vᵀ. A singular system throws InvalidArgument, and a call that throws leaves the
// model unchanged. Const methods may run concurrently.
class WalsModel {
 public:
  WalsModel(int64_t rows, int64_t cols, int64_t factors, WalsOptions options = {});

  // U and V, float32 [rows, factors] and [cols, factors]. An update makes a new tensor, so a copy taken earlier keeps
  // its values. Change the factors only through the setters, which copy their argument.
  const Tensor& row_factors() const { return factors_[kRows]; }
  const Tensor& col_factors() const { return factors_[kCols]; }
  void set_row_factors(const Tensor& factors) { SetFactors(kRows, factors); }
  void set_col_factors(const Tensor& factors) { SetFactors(kCols, factors); }

  // Solves every row exactly, with the other side fixed. A row without entries becomes zero.
  void UpdateRowFactors(const SparseEntries& entries) { Update(kRows, entries, std::nullopt); }
  void UpdateColFactors(const SparseEntries& entries) { Update(kCols, entries, std::nullopt); }

  // Solves only a batch of distinct rows, or columns. Every entry must lie in the batch. The rest keep their factors.
  void UpdateRowFactors(const SparseEntries& entries, std::span<const int64_t> rows) { Update(kRows, entries, rows); }
  void UpdateColFactors(const SparseEntries& entries, std::span<const int64_t> cols) { Update(kCols, entries, cols); }

  // Returns how many rows, or columns, the last update set to zero although an earlier update without a batch had
  // solved them. If there are any, the caller is probably giving batches of entries without saying which rows they
  // cover.
  int64_t erased_by_last_update() const { return erased_; }

  // Updates the rows and then the columns, `sweeps` times, and returns the total loss after each time. No cell may
  // occur twice. Conjugate gradients are several times faster than the exact solver. They leave both sides in a rotated
  // basis, and do not throw on a singular system.
  std::vector<double> Fit(const SparseEntries& entries, int sweeps, Solver solver = Solver::kExact);

  // Returns the factors of new rows, or columns, without storing them. Their ids serve only to group the entries.
  // `weights` gives their row or column weights: one for all, or one for each in the order of Projection::ids. If it is
  // empty, they are all 1.
  Projection ProjectRowFactors(const SparseEntries& entries, std::span<const float> weights = {}) const {
    return Project(kRows, entries, weights);
  }
  Projection ProjectColFactors(const SparseEntries& entries, std::span<const float> weights = {}) const {
    return Project(kCols, entries, weights);
  }

  // Returns the loss over the whole matrix. No cell may occur twice in `entries`.
  WalsLoss Loss(const SparseEntries& entries) const { return BatchLoss(kRows, entries, std::nullopt); }

  // Estimates that loss from a batch of distinct rows, or columns. Every entry must lie in the batch.
  WalsLoss RowBatchLoss(const SparseEntries& entries, std::span<const int64_t> rows) const {
    return BatchLoss(kRows, entries, rows);
  }
  WalsLoss ColBatchLoss(const SparseEntries& entries, std::span<const int64_t> cols) const {
    return BatchLoss(kCols, entries, cols);
  }

 private:
  using Batch = std::optional<std::span<const int64_t>>;
  static constexpr int kRows = 0;
  static constexpr int kCols = 1;

  struct Gramian;

  void SetFactors(int side, const Tensor& factors);
  void Store(int side, Tensor factors);
  void Update(int side, const SparseEntries& entries, Batch batch);
  Projection Project(int side, const SparseEntries& entries, std::span<const float> weights) const;
  WalsLoss BatchLoss(int side, const SparseEntries& entries, Batch batch) const;

  WalsOptions options_;
  Tensor factors_[2];
  std::shared_ptr<const Gramian> gramians_[2];  // Computed on first use, and kept until that side changes.
  std::vector<bool> solved_[2];  // Which rows had entries in the last update without a batch. It is empty before one.
  int64_t erased_ = 0;
};

}  // namespace walnut
