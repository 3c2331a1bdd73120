// Turns a cell into tokens. A token is a hash, so a model holds no text of a cell through its tokens. Model files store
// the hashes, so the rules here can never change.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"

namespace walnut::models::features {

// Model files store these numbers.
enum class ColumnType { kText, kCategory, kList, kNumber, kDate };
inline constexpr auto kColumnTypeNames =
    std::to_array<std::string_view>({"text", "category", "list", "number", "date"});

inline constexpr size_t kMostCellBytes = 16 << 10;  // The rest of a longer cell is not read.
inline constexpr int kMostWords = 300;
inline constexpr int kTokensPerWord = 3;
inline constexpr int kBins = 32;

// How the cells of one column are read.
struct Column {
  std::string name;
  ColumnType type = ColumnType::kText;

  // A text is read up to this many words, and a list up to kTokensPerWord times as many values.
  int most_words = kMostWords;

  // For numbers and dates: whether the column has decimal commas or puts the month first, and the kBins - 1 quantiles
  // that divide its bins.
  bool takes_second_reading = false;
  std::array<double, kBins - 1> edges = {};

  // Requires a column of numbers or of dates. Returns nothing for a cell that is not of the column's type.
  std::optional<double> NumberIn(std::string_view cell) const;

  // Appends the cell's tokens, which may repeat. Returns false if a limit cut the cell short.
  //
  //   text      Each word, its first five letters, and each pair of adjacent words. In a script without spaces, each
  //             character counts as a word, and a run of three takes the place of the five letters.
  //   category  The whole cell.
  //   list      Each value.
  //   number    Its bin among 2, 4, 8, 16 and 32, and the number itself, since it may be a code. So has a date.
  //
  // Case, accents and the width of characters make no difference.
  bool AppendTokens(std::string_view cell, std::vector<uint64_t>& tokens) const;
};

// Returns the number of words in the text, up to kMostWords.
int CountWords(std::string_view text);

// Visits the values of a cell that holds a list: those between its bars or else, if it has none, between its commas,
// semicolons and the arrows of a path such as "Home > Garden". A cell of HTML is one value.
void ForEachListValue(std::string_view cell, FunctionRef<void(std::string_view)> visit);

}  // namespace walnut::models::features
