// Feeds a stream, one event at a time, to an RNN with int8 weights, and compares it with the float original.
#include <walnut/rnn.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

int main() {
  constexpr int kInputs = 16;
  constexpr int kUnits = 64;
  std::mt19937 random(1);
  const auto noise = [&](int count, float deviation) {
    std::vector<float> values(count);
    for (float& x : values) x = std::normal_distribution<float>(0, deviation)(random);
    return values;
  };
  const std::vector<float> input_weights = noise(kUnits * kInputs, 0.2f);
  const std::vector<float> recurrent_weights = noise(kUnits * kUnits, 0.1f);
  const std::vector<float> bias = noise(kUnits, 0.1f);
  const walnut::RnnWeights weights = {.input_weights = {input_weights.data(), kUnits, kInputs},
                                      .recurrent_weights = {recurrent_weights.data(), kUnits, kUnits},
                                      .bias = bias};
  const walnut::RnnCell original(weights, walnut::Activation::kTanh);
  const walnut::RnnCell hybrid = walnut::RnnCell::Quantized(weights, walnut::Activation::kTanh);

  // A stream is its state and nothing else, so one cell can serve many of them.
  std::vector<float> original_state(kUnits), hybrid_state(kUnits), output(kUnits);
  float drift = 0;
  for (int time = 0; time < 1000; ++time) {
    const std::vector<float> event = noise(kInputs, 1);
    original.Step(event, original_state, output);
    hybrid.Step(event, hybrid_state, output);
    for (int unit = 0; unit < kUnits; ++unit) drift = std::max(drift, std::abs(output[unit] - original_state[unit]));
  }
  std::cout << "over 1000 events, int8 stayed within " << drift << " of float\n";
  return drift < 0.1 ? 0 : 1;
}
