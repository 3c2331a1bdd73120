// A column whose cells, such as 01/02/2024 or 1,234, can be read under two conventions. A cell that is valid under only
// one convention decides for its whole file, however late it comes. Until such a cell appears, both readings of the
// ambiguous cells are kept.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/errors.h"
#include "core/peers.h"
#include "data/read/cells/rows.h"
#include "data/read/values/readings.h"

namespace walnut::data {

enum class Convention { kFirst, kSecond, kUnknown };

// The words that error messages use for the choice between the two conventions.
struct Question {
  std::string_view flag;
  std::array<std::string_view, 2> answers;   // The flag's values.
  std::array<std::string_view, 2> meanings;  // Each ends the sentence "the cell ...".
};

// Three example cells: the first that has only the first reading, the first that has only the second, and the first
// that has two different readings.
template <typename T>
using Witnesses = std::array<std::optional<T>, 3>;

// The part of the column that lies in one piece.
template <typename T>
struct UndecidedPiece {
  struct Cell {
    int64_t line;
    std::string text;
  };

  void Clear() {
    values.clear();
    seconds.clear();
    witnesses = {};
  }

  // Appends a cell, which must have at least one reading.
  void Add(const Readings<T>& readings, int64_t line, std::string_view text) {
    values.push_back(readings.first ? *readings.first : *readings.second);
    if (readings.first == readings.second) return;
    const size_t kind = !readings.second ? 0 : !readings.first ? 1 : 2;
    if (kind == 2) seconds.emplace_back(values.size() - 1, *readings.second);
    if (!witnesses[kind]) witnesses[kind] = Cell{line, Quoted(text)};
  }

  Buffer<T> values;                           // Each cell's first reading, or its second if it has no first.
  std::vector<std::pair<size_t, T>> seconds;  // The row and second reading of each ambiguous cell.
  Witnesses<Cell> witnesses;
};

template <typename T>
class UndecidedColumn {
 public:
  explicit UndecidedColumn(const Question& question) : question_(question) {}

  // `fallback` is used if neither this file's cells nor those of the other files decide.
  void StartFile(const std::string& column_name, Convention fallback) {
    files_.push_back({.column_name = column_name, .fallback = fallback});
  }

  // Makes room in the column for the piece. Throws InvalidArgument if the file has cells of both conventions.
  void Commit(UndecidedPiece<T>& piece, const Origin& origin) {
    File& file = files_.back();
    for (size_t kind = 0; kind < file.witnesses.size(); ++kind) {
      const auto& cell = piece.witnesses[kind];
      if (cell && !file.witnesses[kind])
        file.witnesses[kind] = fmt::format("{}: {}", origin.Place(cell->line), cell->text);
    }
    RequireOneConvention(file);
    if (file.shown() == Convention::kUnknown) {
      for (const auto& [row, second] : piece.seconds) file.seconds.emplace_back(values_.size() + row, second);
    } else {
      Settle(piece.seconds, file.shown(), piece.values);
    }
    values_.resize(values_.size() + piece.values.size());
  }

  // Copies the piece's values into the room that Commit made, which starts at `place`.
  void Store(const UndecidedPiece<T>& piece, size_t place) {
    std::copy_n(piece.values.data(), piece.values.size(), values_.data() + place);
  }

  // Settles each file's convention, together with the peers that read other parts of the same files. Throws
  // InvalidArgument if a cell is still ambiguous.
  void Finish(const Peers& peers) {
    ShareWitnesses(peers);
    const bool first_shown = std::ranges::count(files_, Convention::kFirst, &File::shown) > 0;
    const bool second_shown = std::ranges::count(files_, Convention::kSecond, &File::shown) > 0;
    for (File& file : files_) {
      if (file.seconds.empty()) continue;
      Convention convention = file.shown();
      if (convention == Convention::kUnknown && first_shown != second_shown) {
        convention = first_shown ? Convention::kFirst : Convention::kSecond;
      } else if (convention == Convention::kUnknown) {
        convention = file.fallback;
        guessed_ = true;
      }
      if (convention == Convention::kUnknown) {
        throw InvalidArgument("{} in column {} either {} or {}, and no other cell tells which. Choose with {}",
                              *file.witnesses[2], Quoted(file.column_name), question_.meanings[0],
                              question_.meanings[1], Choices());
      }
      Settle(file.seconds, convention, values_);
    }
    used_ = {peers.Any(used_[0]), peers.Any(used_[1])};
    guessed_ = peers.Any(guessed_);
  }

  // Whether any cell was read under this convention and would have been different under the other.
  bool Used(Convention convention) const { return used_[static_cast<size_t>(convention)]; }
  bool guessed() const { return guessed_; }

  Buffer<T>& values() { return values_; }

 private:
  struct File {
    std::string column_name;
    Convention fallback;
    Witnesses<std::string> witnesses;
    std::vector<std::pair<size_t, T>> seconds;

    Convention shown() const {
      return witnesses[0] ? Convention::kFirst : witnesses[1] ? Convention::kSecond : Convention::kUnknown;
    }
  };

  void RequireOneConvention(const File& file) const {
    if (!file.witnesses[0] || !file.witnesses[1]) return;
    throw InvalidArgument("{} in column {} {}, but {} {}. Make them alike, or choose with {}", *file.witnesses[0],
                          Quoted(file.column_name), question_.meanings[0], *file.witnesses[1], question_.meanings[1],
                          Choices());
  }

  void ShareWitnesses(const Peers& peers) {
    std::vector<std::string> own;
    for (File& file : files_) {
      for (std::optional<std::string>& witness : file.witnesses) own.push_back(std::exchange(witness, {}).value_or(""));
    }
    for (const std::vector<std::string>& texts : peers.AllGather(own)) {
      if (texts.size() != own.size()) throw FailedPrecondition("the ranks' copies of the log have different columns");
      auto text = texts.begin();
      for (File& file : files_) {
        for (std::optional<std::string>& witness : file.witnesses) {
          if (!witness && !text->empty()) witness = *text;
          ++text;
        }
        RequireOneConvention(file);
      }
    }
  }

  void Settle(std::span<const std::pair<size_t, T>> seconds, Convention convention, std::span<T> values) {
    if (convention == Convention::kSecond) {
      for (const auto& [row, second] : seconds) values[row] = second;
    }
    used_[static_cast<size_t>(convention)] = true;
  }

  std::string Choices() const {
    return fmt::format("{0} {1} or {0} {2}", question_.flag, question_.answers[0], question_.answers[1]);
  }

  Question question_;
  Buffer<T> values_;
  std::vector<File> files_;
  std::array<bool, 2> used_ = {};
  bool guessed_ = false;
};

}  // namespace walnut::data
