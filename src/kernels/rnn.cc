#include "kernels/rnn.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/packed_term.h"

namespace walnut::kernels {
namespace {

// Sequences that go through time side by side, as one batch. The longest come first, so at any time those that have not
// ended are the first rows of the batch, and nothing is padded.
class Cohort {
 public:
  Cohort(const Sequences& sequences, std::span<const int64_t> members) : sequences_(sequences), members_(members) {}

  int64_t size() const { return std::ssize(members_); }
  int64_t duration() const { return Length(members_.front()); }

  int64_t ActiveAt(int64_t time) const {
    return std::ranges::partition_point(members_, [&](int64_t s) { return Length(s) > time; }) - members_.begin();
  }

  // Copy between a batch and each member's row for that time.
  void Gather(MatrixView<const float> all, int64_t time, MatrixView<float> batch) const {
    for (int64_t i = 0; i < batch.rows(); ++i) CopyElements(all.Row(RowOf(i, time)), batch.Row(i));
  }
  void Scatter(MatrixView<const float> batch, int64_t time, MatrixView<float> all) const {
    for (int64_t i = 0; i < batch.rows(); ++i) CopyElements(batch.Row(i), all.Row(RowOf(i, time)));
  }

  void ScatterBySequence(MatrixView<const float> batch, MatrixView<float> all) const {
    for (int64_t i = 0; i < size(); ++i) CopyElements(batch.Row(i), all.Row(members_[i]));
  }

  Matrix<float> InitialStates(int64_t units) const {
    Matrix<float> states(size(), units, 0);
    for (int64_t i = 0; !sequences_.initial_states.empty() && i < size(); ++i) {
      CopyElements(sequences_.initial_states.Row(members_[i]), states.Row(i));
    }
    return states;
  }

 private:
  int64_t Length(int64_t s) const { return sequences_.offsets[s + 1] - sequences_.offsets[s]; }
  int64_t RowOf(int64_t member, int64_t time) const {
    const int64_t s = members_[member];
    return sequences_.is_reversed ? sequences_.offsets[s + 1] - 1 - time : sequences_.offsets[s] + time;
  }

  Sequences sequences_;
  std::span<const int64_t> members_;
};

// Cohorts never wait for one another. Their size may follow the number of threads, since no row depends on its batch.
void ForEachCohort(const Sequences& sequences, FunctionRef<void(const Cohort&)> body) {
  const std::span offsets = sequences.offsets;
  std::vector<int64_t> order(offsets.size() - 1);
  if (order.empty()) return;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [offsets](int64_t s) { return offsets[s] - offsets[s + 1]; });
  constexpr int64_t kTile = 6;  // Rows of the product's register tile.
  const int64_t size = std::min(RoundUp(CeilDiv(std::ssize(order), 4 * ThreadCount()), kTile), 4 * kTile);
  ParallelFor(std::ssize(order), size, [&](int64_t begin, int64_t end) {
    body(Cohort(sequences, std::span(order).subspan(begin, end - begin)));
  });
}

std::span<float> Flat(MatrixView<float> dense) {
  return {dense.data(), static_cast<size_t>(dense.rows() * dense.cols())};
}

}  // namespace

void AddTerm(const MatrixView<const float>& x, const MatrixView<const float>& weights, const MatrixView<float>& out) {
  if (x.cols() > 0) AddRowDots(x, weights, out);
}

void AddTerm(const MatrixView<const float>& x, const PackedMatrix<float>& transposed_weights,
             const MatrixView<float>& out) {
  if (x.cols() > 0) MatMul(x, transposed_weights, out, Write::kAccumulate);
}

void AddTerm(const MatrixView<const float>& x, const Int8Term& term, const MatrixView<float>& out) {
  if (x.cols() == 0) return;
  Quantize(x, term.scratch);
  AddInt8Product(term.scratch, term.weights, out);
}

void AddTerm(const MatrixView<const float>& x, const PackedInt8& weights, const MatrixView<float>& out) {
  if (x.cols() == 0) return;
  const int64_t step = PackedTerm<PackedInt8>::MostRows(weights);
  for (int64_t i = 0; i < x.rows(); i += step) {
    const int64_t end = std::min(i + step, x.rows());
    PackedTerm<PackedInt8>(x.Rows(i, end), weights).AddTo(out.Rows(i, end), 0);
  }
}

template <typename Weights>
bool StepToAndFro(const RnnLayer<Weights>& layer, const MatrixView<const float>& x,
                  const MatrixView<const float>& aux_x, const MatrixView<const float>& state,
                  const MatrixView<float>& out) {
  using Term = PackedTerm<Weights>;
  constexpr int64_t kMostRows = 6;  // Each weight is then read once, by one register tile.
  constexpr int64_t kBandBytes = 128 << 10;
  const int64_t unit_bytes = (x.cols() + aux_x.cols() + state.cols()) * Term::kWeightBytes;
  constexpr int64_t kSmallestCache = 512 << 10;
  if (out.rows() > kMostRows || unit_bytes * out.cols() <= kSmallestCache) return false;
  if (out.rows() > std::min({Term::MostRows(layer.input), Term::MostRows(layer.aux), Term::MostRows(layer.recurrent)}))
    return false;

  thread_local bool is_backwards = false;
  is_backwards = !is_backwards;
  const Term terms[] = {{x, layer.input}, {aux_x, layer.aux}, {state, layer.recurrent}};
  const int64_t band = RoundUp(CeilDiv(kBandBytes, unit_bytes), PackedInt8::kBlockUnits);
  const int64_t bands = CeilDiv(out.cols(), band);
  FillRows(layer.bias, out);
  for (int64_t i = 0; i < bands; ++i) {
    const int64_t first = (is_backwards ? bands - 1 - i : i) * band;
    for (const Term& term : terms) term.AddTo(out.Cols(first, std::min(first + band, out.cols())), first);
  }
  Activate(layer.activation, Flat(out));
  return true;
}

template bool StepToAndFro(const RnnLayer<PackedMatrix<float>>&, const MatrixView<const float>&,
                           const MatrixView<const float>&, const MatrixView<const float>&, const MatrixView<float>&);
template bool StepToAndFro(const RnnLayer<PackedInt8>&, const MatrixView<const float>&, const MatrixView<const float>&,
                           const MatrixView<const float>&, const MatrixView<float>&);

RnnLayer<PackedMatrix<float>> Pack(const RnnWeights& weights, Activation activation) {
  return {PackedMatrix<float>(Transposed(weights.input_weights)),
          PackedMatrix<float>(Transposed(weights.aux_input_weights)),
          PackedMatrix<float>(Transposed(weights.recurrent_weights)), weights.bias, activation};
}

RnnLayer<PackedInt8> Pack(const HybridRnnWeights& weights, Activation activation) {
  return {PackedInt8(weights.input_weights), PackedInt8(weights.aux_input_weights),
          PackedInt8(weights.recurrent_weights), weights.bias, activation};
}

template <typename Weights>
void RunSequences(const RnnLayer<Weights>& layer, const Sequences& sequences, MatrixView<const float> x,
                  MatrixView<const float> aux_x, MatrixView<float> out) {
  if (out.empty()) return;
  constexpr int64_t kGrain = 192;
  ParallelFor(out.rows(), kGrain, [&](int64_t begin, int64_t end) {
    layer.Begin(x.Rows(begin, end), aux_x.empty() ? aux_x : aux_x.Rows(begin, end), out.Rows(begin, end));
  });
  ForEachCohort(sequences, [&](const Cohort& cohort) {
    Matrix<float> states = cohort.InitialStates(out.cols());
    Matrix<float> next(cohort.size(), out.cols());
    for (int64_t time = 0; time < cohort.duration(); ++time) {
      const MatrixView batch = next.view().Rows(0, cohort.ActiveAt(time));
      cohort.Gather(out, time, batch);
      layer.Finish(states.view().Rows(0, batch.rows()), batch);
      cohort.Scatter(batch, time, out);
      std::swap(states, next);
    }
  });
}

template void RunSequences(const RnnLayer<PackedMatrix<float>>&, const Sequences&, MatrixView<const float>,
                           MatrixView<const float>, MatrixView<float>);
template void RunSequences(const RnnLayer<PackedInt8>&, const Sequences&, MatrixView<const float>,
                           MatrixView<const float>, MatrixView<float>);

void UnrollBackwards(MatrixView<const float> recurrent_weights, Activation activation, const Sequences& sequences,
                     MatrixView<const float> out, MatrixView<const float> out_gradients, UnrolledSteps steps) {
  if (out.cols() == 0) return;
  const PackedMatrix<float> recurrent(recurrent_weights);
  ForEachCohort(sequences, [&](const Cohort& cohort) {
    Matrix<float> states = cohort.InitialStates(out.cols());
    cohort.Scatter(states.view().Rows(0, cohort.ActiveAt(0)), 0, steps.previous_states);
    Matrix<float> gradients(cohort.size(), out.cols());
    Matrix<float> later(cohort.size(), out.cols());
    for (int64_t time = cohort.duration() - 1; time >= 0; --time) {
      const int64_t continuing = cohort.ActiveAt(time + 1);
      const MatrixView batch = gradients.view().Rows(0, cohort.ActiveAt(time));
      const MatrixView outputs = states.view().Rows(0, batch.rows());
      cohort.Gather(out, time, outputs);
      cohort.Scatter(outputs.Rows(0, continuing), time + 1, steps.previous_states);
      cohort.Gather(out_gradients, time, batch);
      MatMul(later.view().Rows(0, continuing), recurrent, batch.Rows(0, continuing), Write::kAccumulate);
      ApplySlope(activation, Flat(outputs), Flat(batch));
      cohort.Scatter(batch, time, steps.sum_gradients);
      std::swap(gradients, later);
    }
    if (steps.initial_state_gradients.empty()) return;
    const int64_t started = cohort.ActiveAt(0);
    MatMul(later.view().Rows(0, started), recurrent, gradients.view().Rows(0, started));
    std::ranges::fill(Flat(gradients.view().Rows(started, cohort.size())), 0.0f);
    cohort.ScatterBySequence(gradients.view(), steps.initial_state_gradients);
  });
}

}  // namespace walnut::kernels
