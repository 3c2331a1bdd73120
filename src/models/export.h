// What a model's exports to NumPy and to ONNX share.
#pragma once

#include "models/model_data.h"

namespace walnut::models {

// Returns one side's factors. Throws FailedPrecondition for a kind of model that has none.
const Factors& FactorsToExport(const ModelData& model, Side side);

}  // namespace walnut::models
