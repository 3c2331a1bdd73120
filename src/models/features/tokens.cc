#include "models/features/tokens.h"

#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "core/hash.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"
#include "models/catalogue/cell_parts.h"

namespace walnut::models::features {
namespace {

constexpr int kStemLetters = 5;

// Keeps the tokens of one column apart by what they stand for.
enum class Tag : uint64_t { kWord = 1, kStem, kPair, kValue, kBin };

constexpr uint64_t Chained(uint64_t hash, uint64_t more) { return Mix(hash * 0x9E3779B97F4A7C15 + more); }

// Visits the text's code points after compatibility decomposition and case folding, without the combining accents of
// alphabets. A byte that is not UTF-8 counts as a space. Stops when `visit` returns false.
template <typename Visit>
void ForEachFolded(std::string_view text, const Visit& visit) {
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
  while (!text.empty()) {
    std::array<utf8proc_int32_t, 32> folded;  // The longest decomposition has 18.
    utf8proc_ssize_t bytes = 1;
    utf8proc_ssize_t count = 1;
    if (static_cast<signed char>(text.front()) >= 0) {
      folded[0] = static_cast<unsigned char>(data::ToLower(text.front()));
    } else {
      utf8proc_int32_t code = 0;
      bytes = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
      count = utf8proc_decompose_char(bytes > 0 ? code : ' ', folded.data(), folded.size(), kOptions, nullptr);
    }
    text.remove_prefix(std::max<utf8proc_ssize_t>(bytes, 1));
    for (const utf8proc_int32_t code : std::span(folded).first(std::clamp<utf8proc_ssize_t>(count, 0, folded.size()))) {
      const bool is_accent = 0x300 <= code && code <= 0x36F;
      if (!is_accent && !visit(code)) return;
    }
  }
}

enum class CharacterClass { kSeparator, kLetter, kUnspaced, kMark };

CharacterClass ClassOf(int32_t code) {
  // Thai, Lao and Tibetan; Myanmar; Khmer; kana and Han; Yi; and two more blocks of Han.
  constexpr auto kUnspacedScripts = std::to_array<std::pair<int32_t, int32_t>>({{0xE00, 0xFFF},
                                                                                {0x1000, 0x109F},
                                                                                {0x1780, 0x17FF},
                                                                                {0x2E80, 0x9FFF},
                                                                                {0xA000, 0xA4CF},
                                                                                {0xF900, 0xFAFF},
                                                                                {0x20000, 0x3FFFF}});
  using enum CharacterClass;
  if (code < 0x80) return ('a' <= code && code <= 'z') || ('0' <= code && code <= '9') ? kLetter : kSeparator;
  const utf8proc_category_t category = utf8proc_category(code);
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO) return kSeparator;
  if (UTF8PROC_CATEGORY_MN <= category && category <= UTF8PROC_CATEGORY_ME) return kMark;
  const auto has_code = [code](const auto& script) { return script.first <= code && code <= script.second; };
  return std::ranges::any_of(kUnspacedScripts, has_code) ? kUnspaced : kLetter;
}

struct Word {
  uint64_t whole = 0;
  uint64_t stem = 0;
  int letters = 0;
  bool is_unspaced = false;
};

bool HasMarkup(std::string_view text) {
  return text.find("</") != std::string_view::npos || text.find("<br") != std::string_view::npos;
}

// Visits the first `most` words, and returns whether those are all. The tags of HTML are no words.
template <typename Visit>
bool ForEachWord(std::string_view text, int most, const Visit& visit) {
  Word word;
  int count = 0;
  const bool has_markup = HasMarkup(text);
  bool is_in_tag = false;
  ForEachFolded(text, [&](int32_t code) {
    if (has_markup && (code == '<' || code == '>')) is_in_tag = code == '<';
    const CharacterClass kind = is_in_tag ? CharacterClass::kSeparator : ClassOf(code);
    const bool goes_on = kind == CharacterClass::kMark || (kind == CharacterClass::kLetter && !word.is_unspaced);
    if (!goes_on && word.letters > 0) visit(std::exchange(word, {}));
    if (kind == CharacterClass::kSeparator) return true;
    if (word.letters == 0 && ++count > most) return false;
    word.is_unspaced |= kind == CharacterClass::kUnspaced;
    word.whole = Chained(word.whole, code);
    if (++word.letters <= kStemLetters) word.stem = word.whole;
    return true;
  });
  if (word.letters > 0) visit(word);
  return count <= most;
}

uint64_t FoldedHash(std::string_view value) {
  uint64_t hash = 0;
  ForEachFolded(value, [&](int32_t code) {
    hash = Chained(hash, code);
    return true;
  });
  return hash;
}

}  // namespace

int CountWords(std::string_view text) {
  int count = 0;
  ForEachWord(text.substr(0, kMostCellBytes), kMostWords, [&](const Word&) { ++count; });
  return count;
}

void ForEachListValue(std::string_view cell, FunctionRef<void(std::string_view)> visit) {
  cell = cell.substr(0, kMostCellBytes);
  const bool has_bars = cell.find('|') != std::string_view::npos;
  ForEachPart(cell,
              has_bars          ? "|"
              : HasMarkup(cell) ? ""
                                : ",;>",
              [&](std::string_view value) {
                if (!value.empty()) visit(value);
              });
}

std::optional<double> Column::NumberIn(std::string_view cell) const {
  const auto choose = [&](const auto& readings) -> std::optional<double> {
    const auto& reading = takes_second_reading ? readings.second : readings.first;
    return reading ? std::optional(static_cast<double>(*reading)) : std::nullopt;
  };
  return type == ColumnType::kDate ? choose(data::ParseDate(cell)) : choose(data::ParseNumber(cell));
}

bool Column::AppendTokens(std::string_view cell, std::vector<uint64_t>& tokens) const {
  const bool is_short = cell.size() <= kMostCellBytes;
  cell = data::Trim(cell.substr(0, kMostCellBytes));
  if (data::IsMissing(cell)) return is_short;
  const auto add = [&, salt = Hash(name)](Tag tag, uint64_t hash) {
    tokens.push_back(Chained(salt + static_cast<uint64_t>(tag), hash));
  };
  if (type == ColumnType::kText) {
    std::array<Word, 2> before;  // The word before this one, and the one before that.
    return ForEachWord(cell, most_words,
                       [&](const Word& word) {
                         add(Tag::kWord, word.whole);
                         const uint64_t pair = Chained(before[0].whole, word.whole);
                         if (before[0].letters > 0) add(Tag::kPair, pair);
                         if (!word.is_unspaced) add(Tag::kStem, word.stem);
                         if (word.is_unspaced && before[1].is_unspaced) add(Tag::kStem, Chained(pair, before[1].whole));
                         before = {word, before[0]};
                       }) &&
           is_short;
  }
  if (type == ColumnType::kList) {
    int room = kTokensPerWord * most_words;
    ForEachListValue(cell, [&](std::string_view value) {
      if (--room >= 0) add(Tag::kValue, FoldedHash(value));
    });
    return room >= 0 && is_short;
  }
  if (type == ColumnType::kCategory) {
    add(Tag::kValue, FoldedHash(cell));
  } else if (const std::optional<double> number = NumberIn(cell)) {
    add(Tag::kValue, std::bit_cast<uint64_t>(*number + 0.0));  // The sum turns -0 into 0.
    // The bins are the leaves of a binary tree whose root is node 1, so a node's parent is its half.
    for (auto node = kBins + (std::ranges::upper_bound(edges, *number) - edges.begin()); node > 1; node /= 2) {
      add(Tag::kBin, node);
    }
  }
  return is_short;
}

}  // namespace walnut::models::features
