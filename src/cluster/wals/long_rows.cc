#include "cluster/wals/long_rows.h"

#include <algorithm>
#include <vector>

#include "core/parallel.h"

namespace walnut::cluster {
namespace {

constexpr int64_t kMostSummedAtOnce = int64_t{1} << 21;

int64_t ElementCount(int64_t unknowns) { return unknowns * (unknowns + 3) / 2; }

// The upper triangle, and the right-hand side.
template <typename Visit>
void ForEachElement(kernels::SymmetricSystem& system, double* packed, const Visit& visit) {
  for (int64_t i = 0; i < system.size(); ++i) {
    for (float& element : system.lhs().Row(i).subspan(i)) visit(element, *packed++);
    visit(system.rhs()[i], *packed++);
  }
}

}  // namespace

Matrix<float> SolveLongRows(const World& world, const LongRows& rows, const als::RowSolver& solver,
                            MatrixView<const float> users) {
  Matrix<float> solutions(std::ssize(rows.items), users.cols());
  const int64_t elements = ElementCount(solver.unknowns());
  const int64_t batch = std::max<int64_t>(kMostSummedAtOnce / elements, 1);
  for (int64_t first = 0; first < solutions.rows(); first += batch) {
    const int64_t count = std::min(batch, solutions.rows() - first);
    std::vector<double> sums(count * elements);
    ParallelFor(count, 1, [&](int64_t i, int64_t) {
      const int64_t row = first + i;
      kernels::SymmetricSystem system(solver.unknowns());
      if (world.is_first()) solver.Begin(rows.offsets[row + 1] - rows.offsets[row], system);
      solver.AddEntries(rows.own.view().Row(row), users, system);
      ForEachElement(system, &sums[i * elements], [](float element, double& sum) { sum = element; });
    });
    world.SumEach(sums);
    ParallelFor(count, 1, [&](int64_t i, int64_t) {
      kernels::SymmetricSystem system(solver.unknowns());
      ForEachElement(system, &sums[i * elements],
                     [](float& element, double sum) { element = static_cast<float>(sum); });
      solver.Finish(system, solutions.Row(first + i));
    });
  }
  return solutions;
}

}  // namespace walnut::cluster
