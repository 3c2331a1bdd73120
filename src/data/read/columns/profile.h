// Describes what the sampled cells of a column hold, and how two columns depend on each other.
#pragma once

#include <cstdint>
#include <vector>

#include "data/read/cells/table.h"

namespace walnut::data {

// Fewer rows than this can show any pattern by chance.
inline constexpr size_t kTellingRows = 8;

struct Profile {
  static constexpr int32_t kNoCode = -1;

  explicit Profile(const Column& column);

  size_t rows() const { return codes.size(); }
  bool is_telling() const { return filled >= kTellingRows; }
  double missing_share() const { return rows() == 0 ? 0 : 1 - static_cast<double>(filled) / rows(); }
  bool is_often_missing() const { return rows() >= kTellingRows && 5 * (rows() - filled) > rows(); }
  bool is_constant() const { return is_telling() && distinct == 1; }

  // Whether a few values take turns, as the types of events do. The ids of a sorted log come in runs instead.
  bool is_handful() const { return distinct <= 8 && filled >= 25 * distinct && runs > 4 * distinct; }

  // Whether the cells could be ratings, or other points of a short scale.
  bool is_scale() const { return numbers && least >= -10 && greatest <= 10; }

  // Whether the cells look more like amounts than like ids.
  bool is_measure() const { return fractions || is_scale() || (numbers && commonest_is_least && least <= 1); }

  std::vector<int32_t> codes;  // For each row, the number of its value in order of first appearance.
  size_t filled = 0;
  size_t distinct = 0;
  size_t runs = 0;  // The stretches of rows with the same value.
  int32_t commonest = kNoCode;

  // Each of these says what most of the cells are.
  bool dates = false;
  bool digit_dates = false;  // Such as 20240131.
  bool times = false;        // Dates of either kind, or times since 1970.
  bool numbers = false;
  bool fractions = false;
  bool padded = false;       // Digits with leading zeros.
  bool words = false;        // Text without a digit.
  bool event_words = false;  // Such as "view" and "buy".
  bool lists = false;        // Several ids with spaces between them.
  bool prose = false;

  // These describe a column of numbers.
  double least = 0;
  double greatest = 0;
  bool commonest_is_least = false;
  bool row_numbers = false;      // Whole numbers that only rise, or only fall.
  bool line_numbers = false;     // Whole numbers that count up and start again, as the lines of orders do.
  int32_t first_line = kNoCode;  // The code of the number at which they start.
};

// Counts how well the value of `key` predicts the value of `column`. Rows that lack either are left out.
struct Dependence {
  Dependence(const Profile& key, const Profile& column);

  // Whether the key decides the column, with room for a few stray rows.
  bool holds() const { return 50 * agreeing >= 49 * repeats; }

  size_t repeats = 0;   // The rows whose key was in an earlier row.
  size_t agreeing = 0;  // Those of them that have the same value as the last such row.
  size_t telling = 0;   // Those of them whose value is not the column's commonest, which would agree by chance.
};

// Whether the column is a property of the key, as a category is of an item.
bool IsPropertyOf(const Profile& key, const Profile& column);

// Whether the two columns spell the same thing in two ways, as an id and a name do.
bool AreAlike(const Profile& a, const Profile& b);

// Whether some value of the column occurs with two different users.
bool IsShared(const Profile& column, const Profile& users);

// Whether a column of times never falls, or never rises.
bool IsInTimeOrder(const Column& column);

}  // namespace walnut::data
