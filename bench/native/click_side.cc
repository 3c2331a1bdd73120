// Walnut's side of the click model, through its public interface alone. peers/cases.py describes the inputs.
#include <string>
#include <vector>

#include "contestant.h"
#include "walnut/network.h"
#include "walnut/training.h"

namespace walnut::bench {
namespace {

// Returns a copy of one index of the first axis.
template <typename T>
Tensor PartOf(const Tensor& all, int64_t index) {
  return Tensor::Of<T>(all.shape().Slice(1), all.Matrix<T>().Row(index));
}

Tensor NamesOf(const Tensor& rows, const Tensor& names) {
  Tensor ids(DType::kString, rows.shape());
  for (int64_t i = 0; i < rows.size(); ++i)
    ids.Flat<std::string>()[i] = names.Flat<std::string>()[rows.Flat<int64_t>()[i]];
  return ids;
}

}  // namespace

Result RunClickModel(const NamedTensors& inputs, double budget) {
  Graph graph;
  const auto variable = [&](const std::string& name) { return graph.Variable(name, inputs.at(name)); };
  const Value viewed = graph.Input("viewed", DType::kString, {kUnknown});
  const Value offered = graph.Input("offered", DType::kString, {kUnknown});
  const Value clicked = graph.Input("clicked", DType::kFloat32, {kUnknown, 1});
  const Value items = EmbeddingTable(graph, "items", DType::kString, inputs.at("embeddings").shape()[1]);
  const Value taste = SequencePool(EmbeddingLookup(items, viewed), "mean");
  const Value offer = EmbeddingLookup(items, offered);
  const Value hidden =
      Fc(Concatenate({taste, offer, taste * offer}), variable("w1"), variable("b1"), Activation::kRelu);
  const Value loss = SigmoidCrossEntropy(Fc(hidden, variable("w2"), variable("b2")), clicked);
  const std::vector<Node> update = Adam(Gradients(loss, graph.trainable()), 0.01);
  Operator("LookupTableInsertV2")(
      {{"table_handle", graph.Run({}, {items})[0]}, {"keys", inputs.at("names")}, {"values", inputs.at("embeddings")}});

  std::vector<std::vector<Feed>> batches;
  for (int64_t step = 0; step < inputs.at("viewed").shape()[0]; ++step) {
    Tensor ids = NamesOf(PartOf<int64_t>(inputs.at("viewed"), step), inputs.at("names"));
    const std::span offsets = inputs.at("offsets").Matrix<int64_t>().Row(step);
    ids.set_lod({std::vector(offsets.begin(), offsets.end())});
    batches.push_back({{viewed, ids},
                       {offered, NamesOf(PartOf<int64_t>(inputs.at("offered"), step), inputs.at("names"))},
                       {clicked, PartOf<float>(inputs.at("clicked"), step)}});
  }

  Tensor losses(DType::kFloat32, {std::ssize(batches)});
  const auto pass = [&] {
    auto next = losses.Flat<float>().begin();
    for (const std::vector<Feed>& feeds : batches) *next++ = graph.Run(feeds, {loss}, update)[0].Item<float>();
  };
  pass();
  const Tensor first_losses = losses.Clone();
  return {TypicalSeconds(budget, pass) / static_cast<double>(batches.size()), {{"losses", first_losses}}};
}

}  // namespace walnut::bench
