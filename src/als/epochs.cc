#include "als/epochs.h"

#include <cmath>

#include "core/errors.h"
#include "core/stopwatch.h"

namespace walnut::als {

std::vector<EpochRecord> RunEpochs(Alternation& alternation, int epochs, std::vector<EpochRecord> records,
                                   const std::function<void(const std::vector<EpochRecord>&)>& after_epoch) {
  Stage stage("training", 2 * alternation.entries() * (epochs - std::ssize(records)));
  while (std::ssize(records) < epochs) {
    const Stopwatch watch;
    const SweepResult users = alternation.Sweep(Side::kUsers, stage);
    const SweepResult items = alternation.Sweep(Side::kItems, stage);
    const double loss = alternation.TotalLoss(items.partial_loss);
    records.push_back({watch.seconds(), loss, users.singular_systems + items.singular_systems});
    if (after_epoch) after_epoch(records);
  }
  return records;
}

double CheckFinite(double value) {
  if (std::isfinite(value)) return value;
  throw InvalidArgument(
      "the training overflowed: the weights or values are too large; scale them down, for example by weighting with "
      "their logarithm, or raise the regularization");
}

}  // namespace walnut::als
