// Exports a model, or the part of a graph that makes predictions, for any ONNX runtime. docs/onnx.md has the details.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "walnut/graph.h"

namespace walnut {

class Model;

// Writes a model that ranks by the factors of Model::Export, with the ids, the seen items and the fallback. It takes
// `users` and `n`, and gives `items` and `scores`. Throws FailedPrecondition for a kind of model without factors.
void ExportOnnx(const std::filesystem::path& file, const Model& model);

// Writes a model that computes these named values of one graph. Variables and tables are written as they are now.
//
// The model has those of the graph's inputs that the outputs need, under their own names. ONNX has no LoD, so an input
// `x` whose sequences matter comes with a second input, `x.offsets`, that takes the last level of its LoD.
//
// Throws Unimplemented, naming the node, if an operator has no equivalent. An earlier file is replaced in one step, or
// not at all.
void ExportOnnx(const std::filesystem::path& file, const std::vector<std::pair<std::string, Value>>& outputs);

}  // namespace walnut
