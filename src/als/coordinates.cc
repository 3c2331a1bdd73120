#include "als/coordinates.h"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/counting_sort.h"
#include "core/errors.h"
#include "core/format.h"

namespace walnut::als {
namespace {

std::span<const float> OneForEachEntry(const Tensor& tensor, int64_t entries, std::string_view name) {
  if (tensor.dtype() != DType::kFloat32 || tensor.shape() != Shape{entries}) {
    throw InvalidArgument("WalsModel: expected {} of float32 [{}], got {} {}", name, entries, tensor.dtype(),
                          tensor.shape());
  }
  return tensor.Flat<float>();
}

float WeightAt(std::span<const float> weights, int64_t index) {
  return weights.empty() ? 0 : weights[weights.size() == 1 ? 0 : index];
}

}  // namespace

void CheckWeights(std::span<const float> weights, int64_t count, std::string_view name) {
  if (weights.size() != 1 && std::ssize(weights) != count) {
    throw InvalidArgument("WalsModel: expected 1 or {} {}, got {}", count, name, weights.size());
  }
  for (const float weight : weights) {
    if (!std::isfinite(weight) || weight < 0) {
      throw InvalidArgument("WalsModel: {} must be finite and not negative, got {}", name, weight);
    }
  }
}

Coordinates::Coordinates(const SparseEntries& entries, int side, int64_t other_count)
    : side_(side), other_count_(other_count) {
  const Tensor& indices = entries.indices;
  if (indices.dtype() != DType::kInt64 || indices.rank() != 2 || indices.shape()[1] != 2) {
    throw InvalidArgument("WalsModel: expected indices of int64 [nnz, 2], got {} {}", indices.dtype(), indices.shape());
  }
  indices_ = indices.Matrix<int64_t>();
  values_ = OneForEachEntry(entries.values, indices_.rows(), "values");
  if (entries.weights) {
    weights_ = OneForEachEntry(*entries.weights, indices_.rows(), "weights");
    CheckWeights(weights_, indices_.rows(), "entry weights");
  }
  for (int64_t e = 0; e < indices_.rows(); ++e) {
    if (const int64_t other = indices_(e, 1 - side); other < 0 || other >= other_count) {
      throw InvalidArgument("WalsModel: entry {} is in {} {}, and the model has {}", e, kSideNames[1 - side], other,
                            other_count);
    }
    if (!std::isfinite(values_[e])) throw InvalidArgument("WalsModel: entry {} has the value {}", e, values_[e]);
  }
}

std::vector<int64_t> Coordinates::OwnIds() const {
  std::vector<int64_t> ids;
  std::unordered_set<int64_t> seen;
  for (int64_t e = 0; e < indices_.rows(); ++e) {
    if (seen.insert(indices_(e, side_)).second) ids.push_back(indices_(e, side_));
  }
  return ids;
}

SparseMatrix Coordinates::Group(std::span<const int64_t> ids, std::span<const float> own_weights,
                                std::span<const float> other_weights) const {
  std::unordered_map<int64_t, int64_t> moved;  // Maps an id to its position, where the two differ. Most do not.
  const auto is_in_place = [&](int64_t id) { return 0 <= id && id < std::ssize(ids) && ids[id] == id; };
  for (int64_t p = 0; p < std::ssize(ids); ++p) {
    if (ids[p] != p && (is_in_place(ids[p]) || !moved.emplace(ids[p], p).second)) {
      throw InvalidArgument("WalsModel: the batch has {} {} twice", kSideNames[side_], ids[p]);
    }
  }
  const int64_t count = indices_.rows();
  Buffer<int64_t> positions(count);
  for (int64_t e = 0; e < count; ++e) {
    const int64_t id = indices_(e, side_);
    if (!is_in_place(id) && !moved.contains(id)) {
      throw InvalidArgument("WalsModel: entry {} is in {} {}, which is not among the {} in use", e, kSideNames[side_],
                            id, ids.size());
    }
    positions[e] = is_in_place(id) ? id : moved[id];
  }

  SparseMatrix matrix{Buffer<int64_t>(ids.size() + 1), Buffer<int32_t>(count), Buffer<float>(count),
                      Buffer<float>(count)};
  const auto position_of = [&](int64_t e) { return positions[e]; };
  CountingSort(count, matrix.offsets, position_of, [&](int64_t e, int64_t slot) {
    const int64_t other = indices_(e, 1 - side_);
    matrix.columns[slot] = static_cast<int32_t>(other);
    matrix.values[slot] = values_[e];
    matrix.weights[slot] =
        weights_.empty() ? WeightAt(own_weights, positions[e]) * WeightAt(other_weights, other) : weights_[e];
  });
  return matrix;
}

void Coordinates::CheckDistinct(const SparseMatrix& grouped, std::span<const int64_t> ids) const {
  std::vector<int64_t> last_seen_in(other_count_, -1);
  for (int64_t p = 0; p < std::ssize(ids); ++p) {
    for (const int32_t other : grouped.view().Row(p).columns) {
      if (last_seen_in[other] == p) {
        throw InvalidArgument("WalsModel: the loss needs distinct entries, but {} {}, {} {} comes twice",
                              kSideNames[side_], ids[p], kSideNames[1 - side_], other);
      }
      last_seen_in[other] = p;
    }
  }
}

}  // namespace walnut::als
