#include "als/item_prior.h"

#include <gmock/gmock.h>

#include <cmath>
#include <vector>

#include "als/factorize.h"
#include "als/sparse_matrix.h"
#include "support/every_target.h"
#include "support/matrices.h"

namespace walnut::als {
namespace {

using Dense = std::vector<std::vector<double>>;

Dense DenseOf(MatrixView<const float> matrix) {
  Dense dense(matrix.rows());
  for (int64_t row = 0; row < matrix.rows(); ++row) dense[row].assign(matrix.Row(row).begin(), matrix.Row(row).end());
  return dense;
}

double Inner(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

// Minimises Σ weights[n] (targets[n] − inputs[n] · x)² + ridge |x − centre|², by Gauss-Jordan elimination.
std::vector<double> LeastSquares(const Dense& inputs, const std::vector<double>& weights,
                                 const std::vector<double>& targets, double ridge, std::vector<double> centre) {
  const size_t size = centre.size();
  Dense system(size, std::vector<double>(size + 1));
  for (size_t i = 0; i < size; ++i) {
    system[i][i] = ridge;
    system[i][size] = ridge * centre[i];
    for (size_t n = 0; n < inputs.size(); ++n) {
      for (size_t j = 0; j <= size; ++j)
        system[i][j] += weights[n] * inputs[n][i] * (j < size ? inputs[n][j] : targets[n]);
    }
  }
  for (size_t pivot = 0; pivot < size; ++pivot) {
    for (size_t i = 0; i < size; ++i) {
      const double factor = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];
      for (size_t j = 0; j <= size; ++j) system[i][j] -= factor * system[pivot][j];
    }
  }
  for (size_t i = 0; i < size; ++i) centre[i] = system[i][size] / system[i][i];
  return centre;
}

// The joint objective on dense float64 matrices, cell by cell. The last item has no entries.
struct PlainJointProblem {
  static constexpr int kUsers = 14;
  static constexpr int kItems = 10;
  static constexpr int kTokens = 5;
  static constexpr int kFactors = 3;
  static constexpr double kPenalty = 0.7;
  static constexpr Objective kGoal = {.unobserved_weight = 0.2, .regularization = 0.08, .frequency_scaling = 1};

  struct Solution {
    Dense users;
    Dense items;
    Dense weights;  // [tokens][factors]
  };

  test::Sparse pairs =
      test::RandomSparse(std::vector<int64_t>{3, 4, 2, 5, 3, 1, 4, 3, 2, 6, 3, 2, 4, 3}, kItems - 1, false, 1);
  test::Sparse features = test::RandomSparse(std::vector<int64_t>(kItems, 2), kTokens, true, 2);
  Dense observed = Dense(kUsers, std::vector<double>(kItems));
  Dense x = Dense(kItems, std::vector<double>(kTokens));
  std::vector<double> user_ridges = std::vector<double>(kUsers, 0.08 * 0.2 * kItems);
  std::vector<double> item_ridges = std::vector<double>(kItems, 0.08 * 0.2 * kUsers);
  double weight_ridge = 0;

  PlainJointProblem() {
    features.weights.clear();
    for (int user = 0; user < kUsers; ++user) {
      for (const int32_t item : pairs.view().Row(user).columns) {
        observed[user][item] = 1;
        user_ridges[user] += 0.08;
        item_ridges[item] += 0.08;
      }
    }
    item_ridges.back() = 0;
    for (int item = 0; item < kItems; ++item) {
      const kernels::SparseRow row = features.view().Row(item);
      for (int64_t e = 0; e < row.size(); ++e) x[item][row.columns[e]] = row.value(e);
      weight_ridge += kPenalty * item_ridges[item] / (kItems - 1);
    }
  }

  std::vector<double> MeanOf(int item, const Dense& weights) const {
    std::vector<double> mean(kFactors);
    for (int token = 0; token < kTokens; ++token) {
      for (int f = 0; f < kFactors; ++f) mean[f] += x[item][token] * weights[token][f];
    }
    return mean;
  }

  double Loss(const Solution& s) const {
    double loss = 0;
    for (int user = 0; user < kUsers; ++user) {
      loss += user_ridges[user] * Inner(s.users[user], s.users[user]);
      for (int item = 0; item < kItems; ++item) {
        loss += (0.2 + observed[user][item]) * std::pow(observed[user][item] - Inner(s.users[user], s.items[item]), 2);
      }
    }
    for (int item = 0; item < kItems; ++item) {
      const std::vector<double> mean = MeanOf(item, s.weights);
      for (int f = 0; f < kFactors; ++f) loss += item_ridges[item] * std::pow(s.items[item][f] - mean[f], 2);
    }
    for (const std::vector<double>& row : s.weights) loss += weight_ridge * Inner(row, row);
    return loss;
  }

  // Solves each of the three blocks exactly, in turn.
  void Alternate(Solution& s) const {
    const auto solve_row = [](const Dense& fixed, const std::vector<double>& cells, double ridge,
                              const std::vector<double>& centre) {
      std::vector<double> weights = cells;
      for (double& weight : weights) weight += 0.2;
      return LeastSquares(fixed, weights, cells, ridge, centre);
    };
    const auto column_of = [](const Dense& matrix, int column) {
      std::vector<double> cells(matrix.size());
      for (size_t row = 0; row < matrix.size(); ++row) cells[row] = matrix[row][column];
      return cells;
    };
    for (int user = 0; user < kUsers; ++user)
      s.users[user] = solve_row(s.items, observed[user], user_ridges[user], std::vector<double>(kFactors));
    for (int f = 0; f < kFactors; ++f) {
      const std::vector<double> column =
          LeastSquares(x, item_ridges, column_of(s.items, f), weight_ridge, std::vector<double>(kTokens));
      for (int token = 0; token < kTokens; ++token) s.weights[token][f] = column[token];
    }
    for (int item = 0; item < kItems; ++item)
      s.items[item] = solve_row(s.users, column_of(observed, item), item_ridges[item], MeanOf(item, s.weights));
  }
};

using ItemPriorTest = test::EveryTarget;
WALNUT_ON_EVERY_TARGET(ItemPriorTest);

TEST_P(ItemPriorTest, TheJointFitAgreesWithAPlainSolutionInFloat64) {
  using P = PlainJointProblem;
  constexpr int kEpochs = 150;
  const P problem;
  const Matrix<float> first_users = test::NormalMatrix(P::kUsers, P::kFactors, 3, 0.3F);
  const Matrix<float> first_items = test::NormalMatrix(P::kItems, P::kFactors, 4, 0.3F);
  P::Solution expected = {DenseOf(first_users.view()), DenseOf(first_items.view()),
                          Dense(P::kTokens, std::vector<double>(P::kFactors))};
  for (int epoch = 0; epoch < kEpochs; ++epoch) problem.Alternate(expected);

  const SparseMatrix by_item = Transpose(problem.pairs.view(), P::kItems);
  for (const Solver solver : {Solver::kExact, Solver::kConjugateGradient}) {
    Matrix<float> users = first_users;
    Matrix<float> items = first_items;
    ItemPrior prior({problem.features.view(), P::kTokens, P::kPenalty}, by_item.view(), P::kGoal, P::kUsers,
                    P::kFactors);
    const std::vector<EpochRecord> epochs = Factorize({problem.pairs.view(), by_item.view()}, P::kGoal, solver, kEpochs,
                                                      users.view(), items.view(), &prior);
    const P::Solution found = {DenseOf(users.view()), DenseOf(items.view()), DenseOf(prior.weights())};

    const double loss = problem.Loss(expected);
    EXPECT_NEAR(problem.Loss(found), loss, 1e-4 * loss);
    EXPECT_NEAR(epochs.back().loss, loss, 1e-3 * loss);
    // The factors may be rotated, so the two solutions are compared by their scores, those of the prior means included.
    for (int user = 0; user < P::kUsers; ++user) {
      for (int item = 0; item < P::kItems; ++item) {
        EXPECT_NEAR(Inner(found.users[user], found.items[item]), Inner(expected.users[user], expected.items[item]),
                    0.01);
        EXPECT_NEAR(Inner(found.users[user], problem.MeanOf(item, found.weights)),
                    Inner(expected.users[user], problem.MeanOf(item, expected.weights)), 0.01);
      }
    }
  }
}

}  // namespace
}  // namespace walnut::als
