// Parses JSON Lines and JSON arrays. Each record is a row, or holds a list of rows.
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "core/errors.h"
#include "data/read/cells/json_columns.h"
#include "data/read/cells/text_table.h"
#include "data/read/limits.h"
#include "data/read/text/decode.h"
#include "data/read/text/text.h"
#include "data/read/values/numbers.h"
#include "tables/string_index.h"

namespace walnut::data {
namespace {

namespace dom = simdjson::dom;

constexpr std::string_view kSpace = " \t\r\n";
constexpr size_t kNotFound = std::string_view::npos;

struct Shape {
  bool is_array = false;
  bool is_line_each = false;  // Each record has one line, so a broken record does not swallow the next.
};

// Finds where each record ends, so that simdjson can parse or reject the records one at a time.
class Records {
 public:
  Records(std::string_view text, Shape shape, bool is_last) : text_(text), shape_(shape), is_last_(is_last) {}

  // Returns the next record, or nothing if no complete record is left.
  std::optional<std::string_view> Next() {
    for (; at_ < text_.size() && IsBetweenRecords(text_[at_]); ++at_) lines_ += IsLineEnd(at_);
    if (TakeByteOrderMark()) return Next();
    if (at_ == text_.size()) return std::nullopt;
    int64_t lines = 0;
    const size_t end = FindEnd(lines);
    if (end == text_.size() && !is_last_) return std::nullopt;
    line_ = shape_.is_array ? ++records_ : lines_ + 1;
    lines_ += lines;
    const size_t begin = std::exchange(at_, end);
    return text_.substr(begin, end - begin);
  }

  // The last record's line. In an array, which may be all on one line, it is the record's number instead.
  int64_t line() const { return line_; }
  Extent extent() const { return {.bytes = at_, .lines = shape_.is_array ? records_ : lines_}; }

 private:
  bool IsBetweenRecords(char c) const {
    return c == '\n' || c == ',' || c == ' ' || c == '\r' || c == '\t' || (shape_.is_array && (c == '[' || c == ']'));
  }

  bool IsLineEnd(size_t at) const {
    return text_[at] == '\n' || (text_[at] == '\r' && (at + 1 == text_.size() || text_[at + 1] != '\n'));
  }

  // Skips a byte-order mark before a record. Concatenated files have one at the start of each part.
  bool TakeByteOrderMark() {
    const bool found = text_.substr(at_).starts_with("\xEF\xBB\xBF{");
    if (found) at_ += kByteOrderMark.size();
    return found;
  }

  size_t FindEnd(int64_t& lines) const {
    int64_t depth = 0;
    for (size_t at = at_; at < text_.size(); ++at) {
      const char c = text_[at];
      if (c == '"') {
        at = EndOfString(at);
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if (c == '}' || c == ']') {
        if (--depth <= 0) return depth == 0 || at == at_ ? at + 1 : at;
      } else if (c == '\n' || c == '\r') {
        if (depth == 0 || shape_.is_line_each) return at;
        lines += IsLineEnd(at);
      } else if (c == ',' && depth == 0 && shape_.is_array) {
        return at;
      }
    }
    return text_.size();
  }

  // Returns the position of the closing quote, or of the line's last byte if there is none.
  size_t EndOfString(size_t open) const {
    for (size_t at = open + 1; at < text_.size(); ++at) {
      if (text_[at] == '"') return at;
      if (text_[at] == '\n') return at - 1;
      if (text_[at] == '\\' && at + 1 < text_.size() && text_[at + 1] != '\n') ++at;
    }
    return text_.size() - 1;
  }

  std::string_view text_;
  Shape shape_;
  bool is_last_;
  size_t at_ = 0;
  int64_t line_ = 0;
  int64_t lines_ = 0;
  int64_t records_ = 0;
};

// Later releases of simdjson have a code of their own for an integer beyond 64 bits.
template <typename Code>
bool MayBeLongNumber(Code error) {
  if constexpr (requires { Code::BIGINT_ERROR; }) {
    if (error == Code::BIGINT_ERROR) return true;
  }
  return error == Code::NUMBER_ERROR;
}

// Returns the number in the escape `\uXXXX` at `at`, or zero if there is none.
unsigned EscapeAt(std::string_view text, size_t at) {
  unsigned unit = 0;
  if (at + 6 > text.size() || text[at] != '\\' || text[at + 1] != 'u') return 0;
  std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  return unit;
}

// Puts U+FFFD in place of each half of a surrogate pair that stands alone, as one does in a text that was cut short in
// the middle of an emoji.
std::string WithoutLoneSurrogates(std::string text) {
  for (size_t at = 0; (at = text.find('\\', at)) != kNotFound; at += 2) {
    const unsigned half = EscapeAt(text, at) & 0xFC00;
    if (half == 0xD800 && (EscapeAt(text, at + 6) & 0xFC00) == 0xDC00) {
      at += 6;
    } else if (half == 0xD800 || half == 0xDC00) {
      text.replace(at + 2, 4, "FFFD");
    }
  }
  return text;
}

class RecordParser {
 public:
  RecordParser() {
    if (parser_.allocate(0, kMaxJsonDepth + 1) != simdjson::SUCCESS) throw ResourceExhausted("out of memory for JSON");
  }

  // The result is valid until the next call. A bad record is reported to `issues`, and gives nothing.
  std::optional<dom::element> Parse(std::string_view text, int64_t line, Issues& issues) {
    dom::element record;
    simdjson::error_code error = parser_.parse(text.data(), text.size()).get(record);
    if (error == simdjson::UTF8_ERROR) {
      issues.Note(kWindows1252Note);
      error = parser_.parse(FromWindows1252(text)).get(record);
    }
    is_mended_ = error == simdjson::STRING_ERROR;
    if (is_mended_) {
      error =
          parser_.parse(WithoutLoneSurrogates(IsUtf8(text) ? std::string(text) : FromWindows1252(text))).get(record);
    }
    if (error == simdjson::SUCCESS) return record;
    if (error == simdjson::MEMALLOC) throw ResourceExhausted("out of memory for JSON");
    if (error == simdjson::DEPTH_ERROR) {
      issues.Refuse(line, ResourceExhausted("the JSON is nested deeper than the limit of {}", kMaxJsonDepth));
    } else {
      issues.Malformed(line, "bad JSON", [&] {
        return fmt::format("{} is not JSON{}. Correct it", Quoted(text),
                           MayBeLongNumber(error) ? ", or has a number too long to be left unquoted" : "");
      });
    }
    return std::nullopt;
  }

  // Whether the last record had a lone surrogate.
  bool is_mended() const { return is_mended_; }

 private:
  dom::parser parser_;
  bool is_mended_ = false;
};

// Follows many paths in one walk over a record. Follow searches an object's keys one by one, so calling it for each
// column of a wide table would take quadratic time.
class PathTree {
 public:
  explicit PathTree(const std::vector<JsonPath>& paths) {
    for (const JsonPath& path : paths) {
      int32_t node = 0;
      for (const std::string& key : path) node = edges_.Add(Edge(node, key)) + 1;
      ends_.push_back(node);
    }
  }

  // Returns what Follow gives for each of the paths.
  std::vector<std::optional<dom::element>> FollowAll(dom::element record) const {
    std::vector<std::optional<dom::element>> at_node(edges_.size() + size_t{1});
    if (!record.is_object()) at_node[0] = record;
    Visit(record, 0, at_node);
    std::vector<std::optional<dom::element>> values(ends_.size());
    std::ranges::transform(ends_, values.begin(), [&](int32_t node) { return at_node[node]; });
    return values;
  }

 private:
  static std::string Edge(int32_t node, std::string_view key) { return std::to_string(node).append(":").append(key); }

  void Visit(dom::element value, int32_t node, std::span<std::optional<dom::element>> at_node) const {
    dom::object object;
    if (value.get(object) != simdjson::SUCCESS) return;
    for (const dom::key_value_pair field : object) {
      const int32_t edge = edges_.Find(Edge(node, field.key));
      if (edge == tables::StringIndex::kAbsent || at_node[edge + 1]) continue;  // Of repeated keys, the first counts.
      at_node[edge + 1] = field.value;
      Visit(field.value, edge + 1, at_node);
    }
  }

  tables::StringIndex edges_;  // Node 0 is the record, and edge e leads to node e + 1.
  std::vector<int32_t> ends_;  // The node at the end of each path.
};

std::string_view TextOf(dom::element value, RowWriter& writer) {
  switch (value.type()) {
    case dom::element_type::STRING:
      return writer.Keep(value.get_string().value_unsafe());
    case dom::element_type::INT64:
      return writer.Keep(NumberText(value.get_int64().value_unsafe()).view());
    case dom::element_type::UINT64:
      return writer.Keep(NumberText(value.get_uint64().value_unsafe()).view());
    case dom::element_type::DOUBLE:
      return writer.Keep(NumberText(value.get_double().value_unsafe()).view());
    case dom::element_type::BOOL:
      return value.get_bool().value_unsafe() ? "true" : "false";
    case dom::element_type::NULL_VALUE:
      return {};
    case dom::element_type::OBJECT:
      return writer.Keep(simdjson::minify(value));
    case dom::element_type::ARRAY:
      break;
  }
  std::string joined;
  const dom::array values = value.get_array().value_unsafe();
  for (const dom::element element : values) AppendToList(joined, TextOf(element, writer));
  return writer.Keep(joined);
}

struct Record {
  dom::element value;
  int64_t line = 0;
  bool is_mended = false;
};

class JsonSyntax final : public Syntax {
 public:
  JsonSyntax(Shape shape, JsonColumns columns) : shape_(shape), columns_(std::move(columns)), tree_(columns_.paths) {}

  std::string_view unit() const override { return shape_.is_array ? "record" : "line"; }

  // Cuts before a `{` that follows a `}`. Failing that, it cuts at a comma in an array, or else after a line end.
  size_t Cut(std::string_view text) const override {
    for (size_t open = text.rfind('{'); open != kNotFound && open > 0; open = text.rfind('{', open - 1)) {
      const size_t before = text.find_last_not_of(", \t\r\n", open - 1);
      if (before != kNotFound && text[before] == '}') return open;
    }
    const size_t other = text.rfind(shape_.is_array ? ',' : '\n');
    return other == kNotFound ? 0 : other + (shape_.is_array ? 0 : 1);
  }

  Extent Parse(std::string_view text, bool is_last, const Selection& selection, RowWriter& writer) const override {
    Records records(text, shape_, is_last);
    RecordParser parser;
    while (const std::optional<std::string_view> record = records.Next()) {
      if (const auto value = parser.Parse(*record, records.line(), writer.issues())) {
        Write({*value, records.line(), parser.is_mended()}, selection, SIZE_MAX, writer);
      }
    }
    writer.Flush();
    if (const size_t last = text.find_last_not_of(kSpace);
        is_last && shape_.is_array && (last == kNotFound || text[last] != ']')) {
      writer.issues().Refuse(std::max<int64_t>(records.line(), 1),
                             DataLoss("the JSON array has no closing bracket. Copy or export the file again"));
    }
    return records.extent();
  }

  // Writes up to `max_rows` rows of a record, and returns their number.
  size_t Write(const Record& record, const Selection& selection, size_t max_rows, RowWriter& writer) const {
    const std::span<std::string_view> cells = writer.Add(record.line);
    if (!Fill(cells, record, false, selection, writer)) return 1;
    const std::optional<dom::element> value = columns_.list ? Follow(record.value, *columns_.list) : std::nullopt;
    if (value && value->is_object()) Fill(cells, {*value, record.line, record.is_mended}, true, selection, writer);
    dom::array list;
    if (!value || value->get(list) != simdjson::SUCCESS || list.size() == 0) return 1;

    // Each row gets a copy of the shared cells. A cut one is still too long for an id, and cannot multiply without end.
    std::vector<std::string> shared;
    for (const std::string_view cell : cells) shared.emplace_back(cell.substr(0, kMaxIdBytes + 1));
    writer.Drop();
    size_t rows = 0;
    for (const dom::element object : list) {
      const std::span<std::string_view> row = writer.Add(record.line);
      std::ranges::transform(shared, row.begin(), [&](const std::string& cell) { return writer.Keep(cell); });
      Fill(row, {object, record.line, record.is_mended}, true, selection, writer);
      if (++rows == max_rows) break;
    }
    return rows;
  }

 private:
  // Sets the cells that come from a record, and empties the others, or sets those that come from an object in its list.
  // If a cell is bad, it drops the row and returns false.
  bool Fill(std::span<std::string_view> cells, const Record& from, bool is_listed, const Selection& selection,
            RowWriter& writer) const {
    constexpr size_t kFewColumns = 32;
    std::vector<std::optional<dom::element>> all;
    if (cells.size() > kFewColumns) all = tree_.FollowAll(from.value);
    for (size_t i = 0; i < cells.size(); ++i) {
      const size_t column = selection.columns[i];
      if (column == kLateKeys) {
        cells[i] = LateKeysOf(from.value, writer);
        continue;
      }
      if (!is_listed) cells[i] = {};
      if (is_listed != (column >= columns_.first_listed)) continue;
      const JsonPath& path = columns_.paths[column];
      const std::optional<dom::element> value = all.empty() ? Follow(from.value, path) : all[column];
      const bool is_nested = value && (value->is_array() || value->is_object());
      if ((is_nested && i < selection.scalars) || (!path.empty() && !from.value.is_object())) {
        return Reject(from, "not one event", "expected an object with one value for {}. Write an object for each row",
                      path, writer);
      }
      if (value) cells[i] = TextOf(*value, writer);
      if (from.is_mended && i < selection.scalars && cells[i].find("\uFFFD") != kNotFound) {  // Two ids could merge.
        return Reject(from, "bad JSON", "{} holds half of a surrogate pair. Correct it", path, writer);
      }
    }
    return true;
  }

  static bool Reject(const Record& record, std::string_view reason, fmt::format_string<std::string> problem,
                     const JsonPath& path, RowWriter& writer) {
    writer.Drop();
    writer.issues().Malformed(record.line, reason, [&] {
      return fmt::format(problem, path.empty() ? std::string("the id") : Quoted(path.back()));
    });
    return false;
  }

  std::string_view LateKeysOf(dom::element record, RowWriter& writer) const {
    std::string cell;
    ForEachLeaf(record, [&](const JsonPath&, const std::string& name, dom::element value) {
      const bool is_late = name.size() <= kMaxIdBytes && columns_.names.Find(name) == tables::StringIndex::kAbsent;
      if (is_late && !name.empty() && cell.size() < kMaxRowBytes) AppendLateKey(cell, name, TextOf(value, writer));
    });
    return writer.Keep(cell);
  }

  Shape shape_;
  JsonColumns columns_;
  PathTree tree_;
};

// Skips comments and code fences above the JSON, so that the file is not mistaken for CSV. The parser later reports
// them as bad records.
std::string_view WithoutRemarks(std::string_view head) {
  while (true) {
    head.remove_prefix(std::min(head.find_first_not_of(kSpace), head.size()));
    if (!head.starts_with("//") && !head.starts_with('#') && !head.starts_with("```")) return head;
    head.remove_prefix(std::min(head.find_first_of("\r\n"), head.size()));
  }
}

Shape ShapeOf(std::string_view head) {
  head = WithoutRemarks(head);
  if (head.starts_with('[')) return {.is_array = true};
  // An object spans several lines if its first line does not end with `}` and the next does not start with `{`.
  const size_t line_end = std::min(head.find_first_of("\r\n"), head.size());
  const size_t next = head.find_first_not_of(kSpace, line_end);
  return {.is_line_each = Trim(head.substr(0, line_end)).ends_with('}') || next == kNotFound || head[next] == '{'};
}

}  // namespace

bool LooksLikeJson(std::string_view head) {
  head = WithoutRemarks(head);
  const size_t second = head.find_first_not_of(kSpace, 1);
  if (second == kNotFound) return false;
  if (head.front() == '{') return head[second] == '"' || head[second] == '}';
  if (head.front() != '[') return false;
  if (std::string_view("{[]\"").find(head[second]) != kNotFound) return true;
  // This rules out a text log that starts with `[2024-01-31 08:26]`.
  return head.find_first_not_of("0123456789-., \t\r\n", second) == head.find(']');
}

TextForm DetectJson(std::string_view name, std::string_view head, bool is_whole, const ReadOptions& options,
                    Expect expect) {
  const Shape shape = ShapeOf(head);
  Layout layout = {.name = std::string(name), .format = shape.is_array ? "a JSON array" : "JSON Lines"};
  Issues issues;
  // Visits records until they have given `rows` rows, and returns whether the text ended first.
  const auto for_records = [&](size_t rows, FunctionRef<size_t(dom::element, size_t)> visit) {
    Records records(head, shape, is_whole);
    RecordParser parser;
    for (std::optional<std::string_view> record; rows > 0 && (record = records.Next());) {
      const std::optional<dom::element> value = parser.Parse(*record, records.line(), issues);
      issues.CountRows(value ? 1 : 0);
      rows -= value ? visit(*value, rows) : 1;
    }
    return is_whole && rows > 0;
  };
  const auto for_first_records = [&](RecordVisitor visit) {
    layout.may_have_late_keys = !for_records(SampleRows(1), [&](dom::element record, size_t) {
      visit(record);
      return size_t{1};
    });
  };
  auto syntax = std::make_unique<JsonSyntax>(shape, FindJsonColumns(for_first_records, options, expect, layout));
  if (LogSummary unused; layout.columns.empty()) issues.Report({.table = name, .unit = syntax->unit()}, false, unused);

  TakeSample(layout, [&](const Selection& all, RowWriter& writer) {
    layout.is_whole = for_records(SampleRows(all.columns.size()), [&](dom::element record, size_t rows) {
      return syntax->Write({.value = record}, all, rows, writer);
    });
  });
  return {.layout = std::move(layout), .syntax = std::move(syntax)};
}

}  // namespace walnut::data
