// Binds WalsModel, and the solver and search on bare factors that walnut.compat.implicit calls.
#include <algorithm>
#include <limits>
#include <numeric>

#include "als/exact.h"
#include "als/factorize.h"
#include "als/row_solver.h"
#include "als/sparse_matrix.h"
#include "binding.h"
#include "core/errors.h"
#include "core/memory.h"
#include "core/progress.h"
#include "kernels/top_k.h"
#include "walnut/wals_model.h"

namespace walnut::python {
namespace {

using Entries = std::tuple<Array, Array, std::optional<Array>>;
using Batch = std::optional<std::vector<int64_t>>;

SparseEntries ToEntries(const Entries& given) {
  const auto& [indices, values, weights] = given;
  return {ToTensor(indices), ToTensor(values), weights ? std::optional(ToTensor(*weights)) : std::nullopt};
}

Solver SolverOf(bool exact) { return exact ? Solver::kExact : Solver::kConjugateGradient; }

void UpdateFactors(WalsModel& model, bool columns, const Entries& given, const Batch& batch) {
  WithoutGil([&, entries = ToEntries(given)] {
    if (batch) return columns ? model.UpdateColFactors(entries, *batch) : model.UpdateRowFactors(entries, *batch);
    return columns ? model.UpdateColFactors(entries) : model.UpdateRowFactors(entries);
  });
}

std::tuple<Array, Array> Project(const WalsModel& model, bool columns, const Entries& given,
                                 const std::vector<float>& weights) {
  const Projection projection = WithoutGil([&, entries = ToEntries(given)] {
    return columns ? model.ProjectColFactors(entries, weights) : model.ProjectRowFactors(entries, weights);
  });
  return {ToArray(projection.ids), ToArray(projection.factors)};
}

std::tuple<double, double, double, double, double> Loss(const WalsModel& model, bool columns, const Entries& given,
                                                        const Batch& batch) {
  const WalsLoss loss = WithoutGil([&, entries = ToEntries(given)] {
    if (!batch) return model.Loss(entries);
    return columns ? model.ColBatchLoss(entries, *batch) : model.RowBatchLoss(entries, *batch);
  });
  return {loss.total(), loss.error, loss.penalty, loss.weighted_rmse(), loss.total_weight};
}

template <typename T>
using Vector = nb::ndarray<const T, nb::ndim<1>, nb::c_contig>;
template <typename T>
using Array2d = nb::ndarray<T, nb::ndim<2>, nb::c_contig>;

template <typename T>
std::span<const T> SpanOf(const Vector<T>& vector) {
  return {vector.data(), vector.size()};
}

template <typename T>
MatrixView<T> ViewOf(const Array2d<T>& rows) {
  return {rows.data(), static_cast<int64_t>(rows.shape(0)), static_cast<int64_t>(rows.shape(1))};
}

// The kernels check nothing, so a mistake in the Python package must be caught here.
void Require(bool condition) {
  if (!condition) throw InvalidArgument("the shapes of the factors and of the sparse matrix do not fit together");
}

// A checked copy of compressed sparse rows, which no Python thread can change under the solver.
struct Sparse {
  als::SparseMatrix matrix;
  int64_t width = 0;

  int64_t height() const { return matrix.view().rows(); }
};

Sparse MakeSparse(const Vector<int64_t>& offsets, const Vector<int32_t>& columns, const Vector<float>& weights,
                  const Vector<float>& values, int64_t width) {
  const auto copy = []<typename T>(std::span<const T> all) { return Buffer<T>(all.begin(), all.end()); };
  als::SparseMatrix matrix{copy(SpanOf(offsets)), copy(SpanOf(columns)), copy(SpanOf(weights)), copy(SpanOf(values))};
  const auto fits = [&](size_t size) { return size == 0 || size == columns.size(); };
  if (matrix.offsets.empty() || matrix.offsets.front() != 0 || matrix.offsets.back() != std::ssize(matrix.columns) ||
      !std::ranges::is_sorted(matrix.offsets) || !fits(weights.size()) || !fits(values.size())) {
    throw InvalidArgument("the sparse matrix is damaged: its indptr, indices and data disagree");
  }
  Require(std::ranges::all_of(matrix.columns, [&](int32_t column) { return 0 <= column && column < width; }));
  return {std::move(matrix), width};
}

als::Objective ImplicitObjective(double regularization) {
  return {.unobserved_weight = 1, .regularization = regularization};
}

// Returns the loss after the epoch.
double RunEpoch(const Sparse& by_user, const Sparse& by_item, const Array2d<float>& users, const Array2d<float>& items,
                double regularization, bool exact, int threads) {
  Require(by_user.height() == users.shape(0) && by_user.width == items.shape(0) && users.shape(1) == items.shape(1) &&
          by_item.height() == items.shape(0) && by_item.width == users.shape(0) && users.size() * items.size() > 0);
  RequireMemory(als::WorkspaceBytes(by_user.height(), by_user.width, ViewOf(users).cols()), "the training");
  const auto run = [&] {
    return als::Factorize({by_user.matrix.view(), by_item.matrix.view()}, ImplicitObjective(regularization),
                          SolverOf(exact), 1, ViewOf(users), ViewOf(items));
  };
  return WithoutGil(run, Interruptible(threads)).front().loss;
}

Array Solve(const Sparse& rows, const Array2d<const float>& fixed, const Array2d<const float>& gramian,
            double regularization, int threads) {
  Require(rows.width == fixed.shape(0) && gramian.shape(0) == fixed.shape(1) && gramian.shape(1) == fixed.shape(1));
  Tensor solved(DType::kFloat32, {rows.height(), ViewOf(fixed).cols()});
  const auto solve = [&] {
    const als::ImplicitSolver solver(ImplicitObjective(regularization), ViewOf(gramian), rows.width);
    solver.Solve(rows.matrix.view(), ViewOf(fixed), solved.Matrix<float>());
  };
  WithoutGil(solve, Interruptible(threads));
  return ToArray(std::move(solved));
}

// Returns what each of a user's items adds to a score. `vectors` holds those items' factors, and `x` solves the user's
// system for the scored item. A confidence is the whole weight of its cell, so no unobserved weight is added to it.
Array Contributions(const Vector<float>& x, const Array2d<const float>& vectors, const Vector<float>& confidences) {
  Require(x.size() == vectors.shape(1) && confidences.size() == vectors.shape(0));
  std::vector<int32_t> columns(confidences.size());
  std::iota(columns.begin(), columns.end(), 0);
  return ToArray(
      als::ContributionsGiven(SpanOf(x), {.columns = columns, .weights = SpanOf(confidences)}, ViewOf(vectors), 0));
}

Array Gramian(const Array2d<const float>& factors, int threads) {
  const int64_t k = ViewOf(factors).cols();
  const auto compute = [&] { return Tensor::Of<float>({k, k}, als::Gramian(ViewOf(factors)).Release()); };
  return ToArray(WithoutGil(compute, Interruptible(threads)));
}

// Writes one list in implicit's order. Of equal scores, the higher item comes first. A short list is padded with
// filtered items at the lowest float, and places beyond the number of items stay zero.
void WriteList(std::vector<kernels::ScoredItem> best, std::span<const int32_t> excluded,
               const kernels::Catalogue& catalogue, std::span<int32_t> ids, std::span<float> scores) {
  std::ranges::sort(best, std::greater(), [](const auto& one) { return std::pair(one.score, one.item); });
  const auto places = static_cast<int32_t>(std::min<int64_t>(std::ssize(ids), catalogue.items.rows()));
  for (int32_t item = places - 1; item >= 0 && std::ssize(best) < places; --item) {
    const bool is_allowed = catalogue.allowed.empty() || catalogue.allowed[item] != 0;
    if (is_allowed && !std::ranges::binary_search(excluded, item)) continue;
    best.push_back({item, std::numeric_limits<float>::lowest()});
  }
  std::ranges::transform(best, ids.begin(), &kernels::ScoredItem::item);
  std::ranges::transform(best, scores.begin(), &kernels::ScoredItem::score);
}

// As a side effect, this sorts the columns within each row of `seen`.
std::tuple<Array, Array> TopK(const Array2d<const float>& queries, const Array2d<const float>& items,
                              const Vector<float>& scales, const Vector<uint8_t>& allowed, Sparse* seen, int64_t count,
                              int threads) {
  const auto fits = [&](size_t size) { return size == 0 || size == items.shape(0); };
  Require(queries.shape(1) == items.shape(1) && fits(scales.size()) && fits(allowed.size()));
  Require(seen == nullptr || (seen->height() == queries.shape(0) && seen->width == items.shape(0)));
  const int64_t lists = ViewOf(queries).rows();
  Tensor ids(DType::kInt32, {lists, count});
  Tensor scores(DType::kFloat32, {lists, count});
  const auto search = [&] {
    const kernels::Catalogue catalogue{.items = ViewOf(items), .scales = SpanOf(scales), .allowed = SpanOf(allowed)};
    std::vector<std::span<const int32_t>> excluded(lists);
    for (int64_t q = 0; seen != nullptr && q < lists; ++q) {
      const auto columns = seen->matrix.columns.begin();
      std::sort(columns + seen->matrix.offsets[q], columns + seen->matrix.offsets[q + 1]);
      excluded[q] = seen->matrix.view().Row(q).columns;
    }
    constexpr int64_t kListsAtOnce = 8192;
    Stage stage("ranking", lists);
    for (int64_t begin = 0; begin < lists; begin += kListsAtOnce) {
      const int64_t size = std::min(kListsAtOnce, lists - begin);
      auto best = kernels::TopK(ViewOf(queries).Rows(begin, begin + size), catalogue, count,
                                std::span(excluded).subspan(begin, size));
      for (int64_t q = begin; q < begin + size; ++q) {
        WriteList(std::move(best[q - begin]), excluded[q], catalogue, ids.Matrix<int32_t>().Row(q),
                  scores.Matrix<float>().Row(q));
      }
      stage.Advance(size);
    }
  };
  if (count > 0) WithoutGil(search, Interruptible(threads));
  return {ToArray(std::move(ids)), ToArray(std::move(scores))};
}

}  // namespace

// The package lets one thread at a time use a model.
void BindWalsModel(nb::module_& module) {
  nb::class_<WalsModel>(module, "WalsModel")
      .def("__init__",
           [](WalsModel* self, int64_t rows, int64_t cols, int64_t factors, double unobserved_weight,
              double regularization, const std::vector<float>& row_weights, const std::vector<float>& col_weights,
              uint64_t seed) {
             new (self)
                 WalsModel(rows, cols, factors, {unobserved_weight, regularization, row_weights, col_weights, seed});
           })
      .def("factors", [](const WalsModel& model,
                         bool columns) { return ToArray(columns ? model.col_factors() : model.row_factors()); })
      .def("set_factors",
           [](WalsModel& model, bool columns, const Array& factors) {
             columns ? model.set_col_factors(ToTensor(factors)) : model.set_row_factors(ToTensor(factors));
           })
      .def("update", UpdateFactors, nb::arg("columns"), nb::arg("entries"), nb::arg("batch").none())
      .def_prop_ro("erased_by_last_update", &WalsModel::erased_by_last_update)
      .def("fit",
           [](WalsModel& model, const Entries& given, int sweeps, bool exact) {
             return WithoutGil([&, entries = ToEntries(given)] { return model.Fit(entries, sweeps, SolverOf(exact)); });
           })
      .def("project", Project)
      .def("loss", Loss, nb::arg("columns"), nb::arg("entries"), nb::arg("batch").none());
}

void BindFactors(nb::module_& module) {
  nb::class_<Sparse>(module, "Sparse").def("transposed", [](const Sparse& sparse) {
    return WithoutGil([&] { return Sparse{als::Transpose(sparse.matrix.view(), sparse.width), sparse.height()}; });
  });
  module.def("sparse", MakeSparse);
  module.def("run_epoch", RunEpoch, nb::arg("by_user"), nb::arg("by_item"), nb::arg("users").noconvert(),
             nb::arg("items").noconvert(), nb::arg("regularization"), nb::arg("exact"), nb::arg("threads"));
  module.def("solve", Solve);
  module.def("contributions", Contributions);
  module.def("gramian", Gramian);
  module.def("top_k", TopK, nb::arg("queries"), nb::arg("items"), nb::arg("scales"), nb::arg("allowed"),
             nb::arg("seen").none(), nb::arg("count"), nb::arg("threads"));
}

}  // namespace walnut::python
