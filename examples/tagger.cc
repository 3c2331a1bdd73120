// Trains a bidirectional RNN to tag each word of a sentence with its part of speech, and then runs it with int8
// weights. A word such as "train" is a verb, a noun or a modifier, and only the words on both sides of it tell which.
#include <walnut/network.h>
#include <walnut/training.h>

#include <array>
#include <cstdint>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace {

using walnut::DType, walnut::Graph, walnut::Tensor, walnut::Value;

// A clause is a string of tags: determiner, modifier, noun, plural, subject, verb or intransitive verb. A conjunction
// joins two clauses.
constexpr std::string_view kTags = "dmnpsvic";
constexpr std::array<std::string_view, 7> kClauses = {"vdn", "mpi", "vdmp", "dni", "dmpi", "svdn", "svdmp"};
constexpr std::array<std::string_view, 16> kWords = {"the",   "that",   "train", "book", "ship", "plant",
                                                     "watch", "prices", "sales", "they", "we",   "fell",
                                                     "sank",  "waited", "and",   "but"};

// A tag's words are those from `first` to `last`. Modifiers, nouns and verbs have the same ones.
struct WordRange {
  int64_t first;
  int64_t last;
};
constexpr std::array<WordRange, kTags.size()> kWordsOfTag = {
    {{0, 1}, {2, 6}, {2, 6}, {7, 8}, {9, 10}, {2, 6}, {11, 13}, {14, 15}}};

constexpr int64_t kWidth = 16;  // The size of a word's vector, and of each direction's state.

struct Sentences {
  Tensor words;  // The words of all sentences, with a LoD that says where each sentence starts.
  Tensor tags;
};

Sentences DrawSentences(int count, std::mt19937& random) {
  std::vector<int64_t> words, tags, offsets = {0};
  for (int sentence = 0; sentence < count; ++sentence) {
    std::string pattern(kClauses[random() % kClauses.size()]);
    while (random() % 2 == 0) pattern.append("c").append(kClauses[random() % kClauses.size()]);
    for (const char letter : pattern) {
      tags.push_back(static_cast<int64_t>(kTags.find(letter)));
      const auto [first, last] = kWordsOfTag[tags.back()];
      words.push_back(std::uniform_int_distribution(first, last)(random));
    }
    offsets.push_back(std::ssize(words));
  }
  Sentences sentences = {Tensor::Of<int64_t>({offsets.back()}, words), Tensor::Of<int64_t>({offsets.back()}, tags)};
  sentences.words.set_lod({offsets});
  return sentences;
}

using Weights = std::map<std::string, Value>;

Weights RandomVariables(Graph& graph, std::mt19937& random) {
  std::map<std::string, walnut::Shape> shapes = {{"embeddings", {std::ssize(kWords), kWidth}},
                                                 {"tag_weights", {std::ssize(kTags), 2 * kWidth}}};
  for (const std::string direction : {"fw_", "bw_"}) {
    shapes[direction + "input_weights"] = shapes[direction + "recurrent_weights"] = {kWidth, kWidth};
    shapes[direction + "bias"] = {kWidth};
  }
  Weights variables;
  for (const auto& [name, shape] : shapes) {
    Tensor initial(DType::kFloat32, shape);
    for (float& x : initial.Flat<float>()) x = std::normal_distribution<float>(0, 0.2F)(random);
    variables.emplace(name, graph.Variable(name, initial));
  }
  return variables;
}

// Returns the weights as constants, which are packed once. Each matrix of weights becomes int8 values and a scale.
Weights Quantized(Graph& graph, const Weights& trained) {
  Weights constants;
  for (const auto& [name, variable] : trained) {
    const Tensor floats = graph.Run({}, {name == "tag_weights" ? Transpose(variable) : variable})[0];
    if (!name.ends_with("weights")) {
      constants.emplace(name, graph.Constant(floats));
      continue;
    }
    Tensor values(DType::kInt8, floats.shape());
    const float scale = walnut::QuantizeWeights(floats.Flat<float>(), values.Flat<int8_t>());
    constants.emplace(name, graph.Constant(values));
    constants.emplace(name + "_scale", graph.Constant(Tensor::Scalar(scale)));
  }
  return constants;
}

// Returns a row for each word, which holds the states of both directions. The weights may be float or int8.
Value Encode(Value words, const Weights& weights) {
  std::vector<walnut::Argument<Value>> inputs = {{"input", Gather(weights.at("embeddings"), words)}};
  for (const auto& [name, value] : weights) {
    if (name.starts_with("fw_") || name.starts_with("bw_")) inputs.emplace_back(name, value);
  }
  const walnut::Node rnn = words.graph().Apply("BidirectionalRnnSequence", inputs, {{"activation", "tanh"}});
  return walnut::Concatenate({rnn["fw_output"], rnn["bw_output"]});
}

}  // namespace

int main() {
  std::mt19937 random(1);
  Graph graph;
  const Value words = graph.Input("words", DType::kInt64, {walnut::kUnknown});
  const Value tags = graph.Input("tags", DType::kInt64, {walnut::kUnknown});
  const Weights weights = RandomVariables(graph, random);
  const Value loss = graph.Apply(
      "SoftmaxCrossEntropy",
      {{"queries", Encode(words, weights)}, {"table", weights.at("tag_weights")}, {"targets", tags}})["loss"];
  const auto update = Adam(Gradients(loss, graph.variables()), 0.02);
  for (int step = 0; step < 150; ++step) {
    const Sentences batch = DrawSentences(16, random);
    graph.Run({{words, batch.words}, {tags, batch.tags}}, {}, update);
  }

  const Weights int8 = Quantized(graph, weights);
  const Value scores = graph.Apply(
      "fc_int8",
      {{"Input", Encode(words, int8)}, {"W", int8.at("tag_weights")}, {"W_scale", int8.at("tag_weights_scale")}});
  const Value best = graph.Apply("TopK", {{"x", scores}}, {{"k", 1}})["indices"];
  const Sentences test = DrawSentences(1000, random);
  const Tensor guesses = graph.Run({{words, test.words}}, {best})[0];

  int64_t right = 0;
  for (int64_t i = 0; i < guesses.size(); ++i) {
    const int64_t guess = guesses.Flat<int64_t>()[i];
    right += guess == test.tags.Flat<int64_t>()[i];
    if (i < test.words.lod()[0][1]) std::cout << kWords[test.words.Flat<int64_t>()[i]] << '/' << kTags[guess] << ' ';
  }
  std::cout << "\nwith int8 weights, " << right << " of " << guesses.size() << " words are tagged correctly\n";
  return right > guesses.size() * 99 / 100 ? 0 : 1;  // Reading only forwards could not reach 87%.
}
