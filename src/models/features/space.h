// The vocabulary of a table's tokens, which turns any row of the table into a sparse vector.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "als/sparse_matrix.h"
#include "core/buffer.h"
#include "data/ids.h"
#include "models/catalogue/attributes.h"
#include "models/features/tokens.h"
#include "models/model_part.h"
#include "walnut/features.h"

namespace walnut::models::features {

inline constexpr int64_t kMostVocabulary = 200'000;

// Long cells are cut so that all the rows of a table have at most about this many tokens.
inline constexpr int64_t kMostTableTokens = 64'000'000;

// A row has a value for each of its tokens: (1 + ln tf) · ln(1 + N / df). The values of each column are scaled to
// length 1, and then those of the whole row. A constant 1 follows them, so a row is never empty.
//
// A space is immutable, and copies share it. One without columns stands for a model without features.
class Space {
 public:
  Space() = default;

  // Keeps the tokens that at least two rows have, the commonest first, and drops a column that has none. If
  // `cut_columns` is given, it receives the columns in which a limit cut some cell short.
  static Space Fit(const Attributes& table, std::vector<Column> columns, std::vector<Column>* cut_columns = nullptr);

  static Space Load(const PartReader& part, const Attributes& table);
  void Save(PartWriter part) const;

  bool empty() const { return columns_.empty(); }
  const std::vector<Column>& columns() const { return columns_; }
  int32_t constant() const { return tokens_.size(); }  // The position of the constant, which follows the tokens.
  int64_t width() const { return tokens_.size() + 1; }

  std::vector<FeatureColumn> Describe() const;

  // Return a row for each of `ids`, or for those at the given positions. An id that the table lacks has only the
  // constant.
  als::SparseMatrix Rows(const Attributes& table, const data::Ids& ids) const;
  als::SparseMatrix Rows(const Attributes& table, const data::Ids& ids, std::span<const int32_t> positions) const;

  // Returns one row. Appends each feature that gives no token of the vocabulary to `unknown`, as "column=value". The
  // values of a list may come as separate features.
  als::SparseMatrix RowOf(std::span<const Feature> features, std::vector<std::string>& unknown) const;

  // Returns the rows as they would be without the columns for which `is_dropped` is true. The tokens keep their
  // numbers.
  als::SparseMatrix Without(const kernels::SparseView& rows, const std::vector<bool>& is_dropped) const;

 private:
  class RowBuilder;

  std::vector<Column> columns_;
  data::Ids tokens_;              // Each key is the eight bytes of a hash.
  SharedArray<float> rarities_;   // ln(1 + N / df) of each token.
  SharedArray<int64_t> offsets_;  // Column c has the tokens [offsets_[c], offsets_[c + 1]).

  // The columns again, as the arrays that a file holds.
  data::Ids names_;
  SharedArray<double> edges_;
};

// Whether the row has a token, and not only the constant.
inline bool HasTokens(const kernels::SparseRow& row) { return row.size() > 1; }

}  // namespace walnut::models::features
