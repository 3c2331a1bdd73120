#include "models/kinds/blend/sequence_part.h"

#include <algorithm>
#include <vector>

#include "models/kinds/list.h"
#include "models/kinds/sequence/schedule.h"
#include "models/kinds/sequence/settings.h"
#include "models/kinds/sequence/train.h"

namespace walnut::models::blend {

const Setting& SequencePartSetting() { return kHistoryLength; }

bool WantsSequencePart(const Settings& settings) { return settings.sequence.history_length != 0; }

void AskForSequencePart(Settings& settings) {
  if (!WantsSequencePart(settings)) settings.sequence.history_length = sequence::TrainSettings().history_length;
}

std::shared_ptr<const Scorer> FitSequencePart(const ModelData& model, const Settings& settings) {
  Settings own = SequenceKind().defaults;
  own.seed = settings.seed;
  own.sequence.history_length = settings.sequence.history_length;
  return SequenceKind().fit(model, own, {}).scorer;
}

void SaveSequencePart(const Scorer& sequence, PartWriter part) {
  part.SetNumber("factors", static_cast<double>(EmbeddingsOf(sequence).cols()));
  sequence.Save(part);
}

std::shared_ptr<const Scorer> LoadSequencePart(const ModelData& model, const PartReader& part) {
  Settings own = SequenceKind().defaults;
  own.factors = static_cast<int>(part.WholeNumber("factors", sequence::kMostFactors));
  part.Require(own.factors > 0, "factors");
  return SequenceKind().load(model, own, part);
}

Encoding EncodeInOrder(const Scorer& sequence, const ModelData& model, std::span<const PastEvent> history) {
  std::vector<PastEvent> ordered(history.begin(), history.end());
  std::ranges::stable_sort(ordered, {}, &PastEvent::time);
  return sequence.EncodeHistory(model, ordered);
}

MatrixView<const float> EmbeddingsOf(const Scorer& sequence) {
  const MatrixView<const float> rows = sequence.factors(Side::kItems)->view();
  return rows.Cols(0, rows.cols() - 1);
}

}  // namespace walnut::models::blend
