// Writes the next-item network's weights, one batch, and its loss and gradients, for test_sequence_parity.py.
//
//   sequence_batch FILE NEGATIVES

#include <cstdio>
#include <string>

#include "models/sequence_fixtures.h"

namespace walnut {
namespace {

void WriteBatch(const std::filesystem::path& file, int64_t negatives) {
  test::OneBatch one({.factors = 24, .items = 300, .histories = 30, .negatives = negatives});
  Graph& graph = one.network.graph();
  const std::vector<Feed> feeds = one.network.Feeds(one.batch);
  graph.Variable("loss", graph.Run(feeds, {one.network.loss()})[0]);
  for (const Gradient& gradient : one.network.gradients()) {
    graph.Variable(gradient.source.name() + "@GRAD", graph.Run(feeds, {gradient.Dense()})[0]);
  }
  for (const Feed& feed : feeds) graph.Variable("batch/" + feed.input.name(), feed.tensor);
  const std::vector<int64_t>& offsets = one.batch.items.lod().back();
  graph.Variable("batch/offsets", Tensor::Of<int64_t>({std::ssize(offsets)}, offsets));
  graph.Variable("biases", Tensor::Of<float>({std::ssize(one.biases)}, one.biases));
  graph.Save(file);
}

}  // namespace
}  // namespace walnut

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  walnut::WriteBatch(argv[1], std::stoi(argv[2]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
