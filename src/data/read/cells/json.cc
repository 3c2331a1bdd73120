// Parses JSON Lines and JSON arrays. Each object is a row, and a nested key becomes the column `outer.inner`.
#include <simdjson.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "core/errors.h"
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

// The keys that lead from a record down to a cell. A record that is not an object is itself the cell, with an empty
// path.
using Path = std::vector<std::string>;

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

 private:
  dom::parser parser_;
};

std::optional<dom::element> Follow(dom::element value, const Path& path) {
  if (path.empty() && value.is_object()) return std::nullopt;
  for (const std::string& key : path) {
    dom::element inner;
    if (value.at_key(key).get(inner) != simdjson::SUCCESS) return std::nullopt;
    value = inner;
  }
  return value;
}

// Follows many paths in one walk over a record. Follow searches an object's keys one by one, so calling it for each
// column of a wide table would take quadratic time.
class PathTree {
 public:
  explicit PathTree(const std::vector<Path>& paths) {
    for (const Path& path : paths) {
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

class JsonSyntax final : public Syntax {
 public:
  JsonSyntax(Shape shape, std::vector<Path> paths) : shape_(shape), paths_(std::move(paths)), tree_(paths_) {}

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
        Write(*value, records.line(), selection, writer);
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

  void Write(dom::element record, int64_t line, const Selection& selection, RowWriter& writer) const {
    constexpr size_t kFewColumns = 32;
    const std::span<std::string_view> cells = writer.Add(line);
    std::vector<std::optional<dom::element>> all;
    if (cells.size() > kFewColumns) all = tree_.FollowAll(record);
    for (size_t i = 0; i < cells.size(); ++i) {
      const Path& path = paths_[selection.columns[i]];
      const std::optional<dom::element> value = all.empty() ? Follow(record, path) : all[selection.columns[i]];
      const bool is_nested = value && (value->is_array() || value->is_object());
      if ((is_nested && i < selection.scalars) || (!path.empty() && !record.is_object())) {
        writer.Drop();
        return writer.issues().Malformed(line, "not one event", [&] {
          return fmt::format("expected an object with one value for {}. Write an object for each row",
                             path.empty() ? "the id" : Quoted(path.back()));
        });
      }
      cells[i] = value ? TextOf(*value, writer) : std::string_view();
    }
  }

 private:
  Shape shape_;
  std::vector<Path> paths_;
  PathTree tree_;
};

// Gathers the keys of the first records, in order of first appearance.
class KeyFinder {
 public:
  explicit KeyFinder(Layout& layout) : layout_(layout) {}

  void Visit(dom::element value) {
    if (dom::object object; value.get(object) == simdjson::SUCCESS) {
      for (const dom::key_value_pair field : object) {
        path_.emplace_back(field.key);
        Visit(field.value);
        path_.pop_back();
      }
    } else if (!path_.empty() || paths_.empty()) {
      Meet(value);
    }
  }

  std::vector<Path> paths() && { return std::move(paths_); }

 private:
  void Meet(dom::element value) {
    std::string name = path_.empty() ? "id" : path_.front();
    for (size_t i = 1; i < path_.size(); ++i) name.append(".").append(path_[i]);
    if (name.size() > kMaxIdBytes || names_.size() > kMaxFields) {
      throw ResourceExhausted("{} is past the limit of {} keys, or of {} bytes in a key. Write an object for each row",
                              layout_.name, kMaxFields, kMaxIdBytes);
    }
    const auto column = static_cast<size_t>(names_.Add(name));
    if (column == paths_.size()) {
      paths_.push_back(path_);
      layout_.columns.push_back({.name = std::move(name)});
    }
    if (value.type() == dom::element_type::DOUBLE) layout_.columns[column].type = CellType::kJsonNumber;
  }

  Layout& layout_;
  tables::StringIndex names_;
  std::vector<Path> paths_;
  Path path_;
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

TextForm DetectJson(std::string_view name, std::string_view head, bool is_whole) {
  const Shape shape = ShapeOf(head);
  Layout layout = {.name = std::string(name), .format = shape.is_array ? "a JSON array" : "JSON Lines"};
  Issues issues;
  const auto for_first_records = [&](size_t count, FunctionRef<void(dom::element)> visit) {
    Records records(head, shape, is_whole);
    RecordParser parser;
    for (std::optional<std::string_view> record; count > 0 && (record = records.Next()); --count) {
      if (const auto value = parser.Parse(*record, records.line(), issues)) visit(*value);
    }
  };
  KeyFinder finder(layout);
  for_first_records(SampleRows(1), [&](dom::element record) { finder.Visit(record); });
  auto syntax = std::make_unique<JsonSyntax>(shape, std::move(finder).paths());
  if (LogSummary unused; layout.columns.empty()) issues.Report({.table = name, .unit = syntax->unit()}, false, unused);

  TakeSample(layout, [&](const Selection& all, RowWriter& writer) {
    for_first_records(SampleRows(all.columns.size()),
                      [&](dom::element record) { syntax->Write(record, 0, all, writer); });
  });
  return {.layout = std::move(layout), .syntax = std::move(syntax)};
}

}  // namespace walnut::data
