#include "cluster/sequence/server.h"

#include "models/kinds/sequence/network.h"
#include "walnut/training.h"

namespace walnut::cluster {

ParameterServer::ParameterServer(const Tensor& weights, int trainers, double compensation)
    : weights_(graph_.Variable("weights", weights)), picked_(Gather(weights_, rows_)), pulled_rows_(trainers) {
  std::vector<Value> inputs;
  for (int trainer = 0; trainer < trainers; ++trainer) {
    snapshots_.push_back({inputs.emplace_back(graph_.Input("", DType::kFloat32)), Tensor()});
  }
  const Value snapshot = graph_.Apply("ref_by_trainer_id", {{"X", inputs}, {"TrainerId", trainer_}});
  const Value g = gradient_;
  update_ = Adam({{weights_, compensation == 0 ? g : g + compensation * (g * g * (picked_ - snapshot)), rows_}}, rate_);
  steps_ = models::sequence::ElementsOf(graph_.variables().back());
}

Tensor ParameterServer::Pull(int trainer, const Tensor& rows) {
  pulled_rows_[trainer] = rows;
  return snapshots_[trainer].tensor = graph_.Run({{rows_, rows}}, {picked_})[0];
}

void ParameterServer::Push(int trainer, const Tensor& gradient, float learning_rate) {
  std::vector<Feed> feeds = {{trainer_, Tensor::Vector<int64_t>({trainer})},
                             {rows_, pulled_rows_[trainer]},
                             {gradient_, gradient},
                             {rate_, Tensor::Scalar(learning_rate)}};
  feeds.insert(feeds.end(), snapshots_.begin(), snapshots_.end());
  graph_.Run(feeds, {}, update_);
}

std::vector<Value> ParameterServer::tables() const {
  std::vector<Value> variables = graph_.variables();
  variables.pop_back();
  return variables;
}

Tensor ParameterServer::weights() const { return models::sequence::ElementsOf(weights_); }

}  // namespace walnut::cluster
