// Learns whether a visitor will click on an offer, straight from string ids. No vocabulary is built beforehand: the
// table of embeddings grows as new ids arrive. The trained graph is then stored, and a copy that is loaded makes
// predictions.
#include <walnut/network.h>
#include <walnut/training.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

using walnut::DType, walnut::Graph, walnut::kUnknown, walnut::Tensor, walnut::Value;

constexpr int64_t kLength = 16;  // The length of an embedding.

struct Batch {
  Tensor viewed;   // The ids that each visitor has viewed, grouped by a LoD.
  Tensor offered;  // One id for each visitor.
  Tensor clicked;  // [visitors, 1]
};

// A visitor views items of one genre, and clicks on an offer of that genre. The model never sees inside an id.
Batch DrawBatch(int64_t visitors, std::mt19937& random) {
  constexpr std::array kGenres = {"jazz", "folk", "soul", "punk"};
  const auto item_of = [&](size_t genre) { return kGenres.at(genre) + ('-' + std::to_string(random() % 50)); };
  Batch batch = {.offered = Tensor(DType::kString, {visitors}), .clicked = Tensor(DType::kFloat32, {visitors, 1})};
  std::vector<std::string> viewed;
  std::vector<int64_t> offsets = {0};
  for (int64_t visitor = 0; visitor < visitors; ++visitor) {
    const size_t taste = random() % kGenres.size();
    const size_t offer = random() % 3 == 0 ? taste : random() % kGenres.size();
    for (size_t views = 1 + random() % 8; views > 0; --views) viewed.push_back(item_of(taste));
    offsets.push_back(std::ssize(viewed));
    batch.offered.Flat<std::string>()[visitor] = item_of(offer);
    batch.clicked.Flat<float>()[visitor] = offer == taste ? 1 : 0;
  }
  batch.viewed = Tensor::Of<std::string>({std::ssize(viewed)}, viewed);
  batch.viewed.set_lod({offsets});
  return batch;
}

Value Layer(Value input, int64_t width, walnut::Activation activation, const std::string& name, std::mt19937& random) {
  Tensor weights(DType::kFloat32, {input.shape()[1], width});
  std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(input.shape()[1])));
  for (float& weight : weights.Flat<float>()) weight = normal(random);
  Graph& graph = input.graph();
  const Value w = graph.Variable(name + "/w", weights);
  return Fc(input, w, graph.Variable(name + "/bias", Tensor(DType::kFloat32, {width})), activation);
}

// Returns the bytes of the trained graph. SaveWhole would write the same to a file.
std::string Train(std::mt19937& random) {
  Graph graph;
  const Value viewed = graph.Input("viewed", DType::kString, {kUnknown});
  const Value offered = graph.Input("offered", DType::kString, {kUnknown});
  const Value clicked = graph.Input("clicked", DType::kFloat32, {kUnknown, 1});

  const Value items = EmbeddingTable(graph, "items", DType::kString, kLength);
  const Value taste = SequencePool(EmbeddingLookup(items, viewed), "mean");
  const Value offer = EmbeddingLookup(items, offered);
  const Value features = walnut::Concatenate({taste, offer, taste * offer});
  const Value hidden = Layer(features, 32, walnut::Activation::kRelu, "hidden", random);
  const Value logits = Layer(hidden, 1, walnut::Activation::kNone, "output", random);
  graph.Apply("Sigmoid", {{"x", logits}}, {}, "chance");

  const auto update = Adam(Gradients(SigmoidCrossEntropy(logits, clicked), graph.trainable()), 0.02);
  for (int step = 0; step < 200; ++step) {
    const Batch batch = DrawBatch(64, random);
    graph.Run({{viewed, batch.viewed}, {offered, batch.offered}, {clicked, batch.clicked}}, {}, update);
  }
  return graph.ToBytes();
}

}  // namespace

int main() {
  std::mt19937 random(1);
  Graph graph = Graph::FromBytes(Train(random));

  const Batch unseen = DrawBatch(1000, random);
  const Tensor chances =
      graph.Run({{graph.FindValue("viewed"), unseen.viewed}, {graph.FindValue("offered"), unseen.offered}},
                {graph.FindValue("chance")})[0];
  int right = 0;
  for (int64_t i = 0; i < chances.size(); ++i)
    right += (chances.Flat<float>()[i] > 0.5F) == (unseen.clicked.Flat<float>()[i] == 1);
  std::cout << right << " of 1000 new offers are predicted correctly\n";
  return right > 950 ? 0 : 1;  // Half of the offers are clicked.
}
