// Delay-compensated asynchronous SGD (Zheng et al., arXiv:1609.08326). Three trainers take turns, so each gradient
// arrives two steps late; the server corrects it with the snapshot that the trainer computed it from.
#include <walnut/training.h>

#include <cmath>
#include <iostream>
#include <string>

namespace {

using walnut::Tensor, walnut::Value;

constexpr int64_t kTrainers = 3;
constexpr double kBest = 1;  // The minimum of the loss (w - 1)² / 2.

// The distance from the minimum, summed over all steps.
double Train(double compensation) {
  walnut::Graph server;
  const Value w = server.Variable("w", Tensor::Scalar(0.0));
  std::vector<Value> snapshots;
  snapshots.reserve(kTrainers);
  for (int64_t t = 0; t < kTrainers; ++t) {
    snapshots.push_back(server.Variable("snapshot" + std::to_string(t), Tensor::Scalar(0.0)));
  }
  const Value trainer = server.Input("trainer", walnut::DType::kInt64, {1});
  const Value g = server.Input("gradient", walnut::DType::kFloat64, {});
  const Value snapshot = server.Apply("ref_by_trainer_id", {{"X", snapshots}, {"TrainerId", trainer}});
  const std::vector<walnut::Node> push = walnut::Sgd({{w, g + compensation * (g * g * (w - snapshot))}}, 0.5);
  const walnut::Node pull = walnut::Assign(snapshot, w);  // Writes through to the chosen variable.

  double copies[kTrainers] = {};  // What each trainer last pulled.
  double distance = 0;
  for (int64_t step = 0; step < 60; ++step) {
    const int64_t t = step % kTrainers;
    const walnut::Feed id = {trainer, Tensor::Vector({t})};
    server.Run({id, {g, Tensor::Scalar(copies[t] - kBest)}}, {}, push);
    copies[t] = server.Run({id}, {w}, {pull})[0].Item<double>();
    distance += std::abs(copies[t] - kBest);
  }
  return distance;
}

}  // namespace

int main() {
  const double plain = Train(0);
  const double compensated = Train(1);
  std::cout << "summed distance from the minimum: " << plain << " plain, " << compensated << " compensated\n";
  return compensated < plain / 2 ? 0 : 1;
}
