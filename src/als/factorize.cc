#include "als/factorize.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "als/eigenbasis_sweep.h"
#include "als/exact.h"
#include "als/loss.h"
#include "als/shared_sweep.h"
#include "core/buffer.h"
#include "core/hash.h"
#include "core/progress.h"
#include "core/random.h"
#include "kernels/symmetric.h"

namespace walnut::als {
namespace {

class ConjugateGradientAlternation final : public Alternation {
 public:
  ConjugateGradientAlternation(const Observations& observed, const Objective& objective, MatrixView<float> users,
                               MatrixView<float> items, ItemPrior* prior)
      : observed_(observed),
        objective_(objective),
        users_(users),
        items_(items),
        prior_(prior),
        workspace_(observed.by_row, std::max(users.rows(), items.rows()), users.cols()) {}

  int64_t entries() const override { return observed_.by_row.entries(); }

  SweepResult Sweep(Side solved, Stage& stage) override {
    const kernels::SparseView& rows = observed_.by(solved);
    const MatrixView<float> out = solved == Side::kUsers ? users_ : items_;
    const MatrixView<float> fixed = solved == Side::kUsers ? items_ : users_;
    const Matrix<float> gramian = CheckedGramian(fixed);
    SweepPrior prior;
    if (prior_ != nullptr) prior.weights = prior_->weights();
    if (prior_ != nullptr && solved == Side::kItems) {
      prior_->Follow(items_);
      prior.features = prior_->features();
    } else if (const std::optional<double> loss = TrySharedSweep(rows, objective_, gramian.view(), fixed, out, stage)) {
      return {.partial_loss = *loss};
    }
    return {.partial_loss = SweepInEigenbasis(rows, objective_, gramian.view(), fixed, workspace_, out, stage, prior)};
  }

  // The items' sweep yields all of the loss but the other penalties, so the entries need no further pass.
  double TotalLoss(double partial_loss) const override {
    return CheckFinite(partial_loss + Penalty(observed_.by_row.offsets, users_, objective_, items_.rows()) +
                       (prior_ != nullptr ? prior_->WeightPenalty() : 0));
  }

 private:
  Observations observed_;
  Objective objective_;
  MatrixView<float> users_;
  MatrixView<float> items_;
  ItemPrior* prior_;
  SweepWorkspace workspace_;
};

}  // namespace

void StartingFactors(uint64_t seed, std::string_view id, std::span<float> factors) {
  Random random(seed, Hash(id));
  const float deviation = 0.1F / std::sqrt(static_cast<float>(factors.size()));
  for (float& factor : factors) factor = deviation * random.Normal();
}

std::vector<EpochRecord> Factorize(const Observations& observed, const Objective& objective, Solver solver, int epochs,
                                   MatrixView<float> row_factors, MatrixView<float> column_factors, ItemPrior* prior) {
  if (solver == Solver::kExact) {
    ExactAlternation alternation(observed, objective, row_factors, column_factors, prior);
    return RunEpochs(alternation, epochs);
  }
  ConjugateGradientAlternation alternation(observed, objective, row_factors, column_factors, prior);
  return RunEpochs(alternation, epochs);
}

double WorkspaceBytes(int64_t rows, int64_t columns, int64_t factors) {
  const auto width = static_cast<double>(kernels::PaddedWidth(factors));
  const auto longer_side = static_cast<double>(std::max(rows, columns));
  const double gramian_parts = std::min(64.0, 1 + longer_side / (8 * width));
  return sizeof(kernels::Half) * longer_side * width + sizeof(float) * (gramian_parts + 6) * width * width;
}

}  // namespace walnut::als
