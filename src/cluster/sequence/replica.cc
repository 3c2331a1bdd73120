#include "cluster/sequence/replica.h"

#include <algorithm>

#include "core/copy.h"

namespace walnut::cluster {

using models::sequence::Batch;

Replica::Replica(models::sequence::Course& course, int servers)
    : network_(course.network()), striping_{.servers = servers, .width = course.gradients()[0].source.shape()[1]} {
  for (const Gradient& gradient : course.gradients()) {
    variables_.push_back(models::sequence::ElementsOf(gradient.source));
    starts_.push_back(starts_.back() + variables_.back().size() / striping_.width);
    fetches_.push_back(gradient.values);
  }
  striping_.rows = starts_.back();
  fetches_.push_back(network_.loss());
  if (const std::optional<Value>& items = course.gradients()[0].rows) fetches_.push_back(*items);
}

std::span<float> Replica::Row(int64_t row) {
  const int64_t variable = std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
  return variables_[variable].Flat<float>().subspan((row - starts_[variable]) * striping_.width, striping_.width);
}

Tensor Replica::Stripe(int server) {
  Tensor stripe = Tensor::Uninitialized(DType::kFloat32, {striping_.PlacesOn(server), striping_.width});
  striping_.Read(*this, server, stripe.Flat<float>());
  return stripe;
}

Parts Replica::PlacesFor(const Batch& batch) const {
  std::vector<int64_t> read;
  for (const Tensor& items : {batch.items, batch.targets, batch.candidates}) {
    read.insert(read.end(), items.Flat<int64_t>().begin(), items.Flat<int64_t>().end());
  }
  std::ranges::sort(read);
  read.erase(std::unique(read.begin(), read.end()), read.end());
  for (int64_t row = starts_[1]; row < striping_.rows; ++row) read.push_back(row);

  std::vector<std::vector<int64_t>> places(striping_.servers);
  for (const int64_t row : read) places[striping_.ServerOf(row)].push_back(striping_.PlaceOf(row));
  Parts parts;
  for (const std::vector<int64_t>& part : places) parts.push_back(Tensor::Of<int64_t>({std::ssize(part)}, part));
  return parts;
}

Replica::Step Replica::Differentiate(const Batch& batch, const Parts& places, const Parts& weights) {
  Step step;
  for (int server = 0; server < striping_.servers; ++server) {
    const std::span at = places[server].Flat<int64_t>();
    const MatrixView from = weights[server].Matrix<float>();
    for (int64_t i = 0; i < std::ssize(at); ++i) CopyElements(from.Row(i), Row(striping_.RowAt(server, at[i])));
    step.gradient.push_back(Tensor::Uninitialized(DType::kFloat32, {std::ssize(at), striping_.width}));
  }
  const std::vector<Tensor> results = network_.graph().Run(network_.Feeds(batch), fetches_);
  step.loss = results[variables_.size()].Item<float>();

  // The embeddings' gradient has the very rows that the batch reads, so the rows come in the order of `places`.
  const std::span items = results.back().Flat<int64_t>();
  std::vector<int64_t> filled(striping_.servers);
  for (size_t variable = 0; variable < variables_.size(); ++variable) {
    const std::span values = results[variable].Flat<float>();
    for (int64_t i = 0; i < std::ssize(values) / striping_.width; ++i) {
      const int server = striping_.ServerOf(variable == 0 ? items[i] : starts_[variable] + i);
      CopyElements(values.subspan(i * striping_.width, striping_.width),
                   step.gradient[server].Matrix<float>().Row(filled[server]++));
    }
  }
  return step;
}

}  // namespace walnut::cluster
