// The epoch loop of alternating least squares. It serves every objective and solver, in one process and on a cluster.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "als/side.h"
#include "core/progress.h"
#include "kernels/sparse_view.h"

namespace walnut::als {

// A sparse matrix in both orientations. Borrows its arrays.
struct Observations {
  kernels::SparseView by_row;
  kernels::SparseView by_column;  // Transpose(by_row)

  const kernels::SparseView& by(Side side) const { return side == Side::kUsers ? by_row : by_column; }
};

struct EpochRecord {
  double seconds = 0;
  double loss = 0;               // The total loss after the epoch.
  int64_t singular_systems = 0;  // Only the exact solver in one process counts these.
};

struct SweepResult {
  double partial_loss = 0;  // Any part of the loss that the sweep computed on its way.
  int64_t singular_systems = 0;
};

// The two sides of a factorization, with a way to solve either one while the other is fixed.
class Alternation {
 public:
  virtual ~Alternation() = default;

  // Returns how many entries of the matrix this process holds.
  virtual int64_t entries() const = 0;

  // Solves or improves every row of one side, and advances `stage` by the entries of those rows.
  virtual SweepResult Sweep(Side solved, Stage& stage) = 0;

  // Returns the total loss at the end of an epoch, given the partial loss from the items' sweep.
  virtual double TotalLoss(double partial_loss) const = 0;
};

// Runs epochs until there are `epochs` records, counting the `records` of an earlier run that this one resumes. An
// epoch sweeps the users and then the items. `after_epoch`, if given, is then called with all the records so far.
// Reports progress.
std::vector<EpochRecord> RunEpochs(Alternation& alternation, int epochs, std::vector<EpochRecord> records = {},
                                   const std::function<void(const std::vector<EpochRecord>&)>& after_epoch = {});

// Returns `value`, a loss or a sum of squares. Throws InvalidArgument if it has overflowed.
double CheckFinite(double value);

}  // namespace walnut::als
