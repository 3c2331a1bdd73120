#include "cli/row_printer.h"

#include <array>
#include <charconv>
#include <cmath>

#include "core/counted.h"
#include "core/errors.h"
#include "jobs/cells.h"

namespace walnut::cli {
namespace {

constexpr int64_t kRowsInBlock = 4096;

// Room for any number: the largest float has 39 digits before its point.
using Digits = std::array<char, 48>;

template <typename... Number>
std::string_view Write(Digits& digits, Number... number) {
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number...).ptr};
}

}  // namespace

Format FormatOf(const Invocation& invocation, const Console& console) {
  if (!invocation.Has(kFormatFlag.name)) return console.prints_to_terminal() ? Format::kTable : Format::kCsv;
  const std::string& name = invocation.One(kFormatFlag.name);
  if (name == "table") return Format::kTable;
  if (name == "csv") return Format::kCsv;
  if (name == "jsonl") return Format::kJsonLines;
  throw jobs::UsageError("--format takes table, csv or jsonl; got " + Quoted(name));
}

RowPrinter::RowPrinter(const Invocation& invocation, Console& console, std::vector<Column> columns)
    : console_(console),
      format_(FormatOf(invocation, console)),
      raw_(invocation.Has(kRawFlag.name)),
      columns_(std::move(columns)) {
  if (format_ == Format::kTable) {
    std::vector<jobs::Align> aligns;
    for (const Column& column : columns_) {
      if (column.is_shown) aligns.push_back(column.align);
    }
    table_.emplace(std::move(aligns));
  }
  if (format_ == Format::kJsonLines) return;
  for (const Column& column : columns_) Text(column.name);
}

RowPrinter& RowPrinter::Text(std::string_view text) { return Add(text, Type::kText); }

RowPrinter& RowPrinter::Integer(int64_t number) {
  Digits digits;
  return Add(Write(digits, number), Type::kNumber);
}

RowPrinter& RowPrinter::Number(float number) {
  if (!std::isfinite(number)) return Missing();
  Digits digits;
  // A script gets the shortest text that reads back as the same float.
  return Add(table_ ? Write(digits, number, std::chars_format::fixed, 4) : Write(digits, number), Type::kNumber);
}

RowPrinter& RowPrinter::Boolean(bool value) {
  if (table_) return Add(value ? "yes" : "", Type::kText);
  return Add(value ? "true" : "false", Type::kNumber);
}

RowPrinter& RowPrinter::Missing() { return Add("", Type::kMissing); }

RowPrinter& RowPrinter::Add(std::string_view cell, Type type) {
  if (columns_[column_].is_shown) {
    if (format_ == Format::kTable) table_->Add(cell);
    if (format_ == Format::kCsv) AddCsv(cell, type);
    if (format_ == Format::kJsonLines) AddJson(cell, type);
    row_is_begun_ = true;
  }
  if (++column_ == columns_.size()) EndRow();
  return *this;
}

void RowPrinter::AddCsv(std::string_view cell, Type type) {
  if (row_is_begun_) block_ += ',';
  if (type != Type::kText) {
    block_ += cell;
  } else if (console_.prints_to_terminal()) {
    guarded_cells_ += jobs::AppendCsvCell(jobs::Printable(cell), raw_, block_);
  } else {
    guarded_cells_ += jobs::AppendCsvCell(cell, raw_, block_);
  }
}

void RowPrinter::AddJson(std::string_view cell, Type type) {
  block_ += row_is_begun_ ? ',' : '{';
  jobs::AppendJsonString(columns_[column_].name, block_);
  block_ += ':';
  if (type == Type::kText) {
    jobs::AppendJsonString(cell, block_);
  } else {
    block_ += type == Type::kMissing ? "null" : cell;
  }
}

void RowPrinter::EndRow() {
  if (format_ == Format::kJsonLines) block_ += '}';
  if (format_ != Format::kTable) block_ += '\n';
  column_ = 0;
  row_is_begun_ = false;
  if (++rows_in_block_ == kRowsInBlock) Flush();
}

void RowPrinter::Flush() {
  if (table_) block_ = table_->Take();
  console_.Print(block_);
  block_.clear();
  rows_in_block_ = 0;
}

void RowPrinter::Finish() {
  Flush();
  if (guarded_cells_ == 0 || !console_.has_reader()) return;
  console_.Warn(fmt::format("{} that a spreadsheet would run got a leading '. --raw and --format jsonl are exact.",
                            Counted(guarded_cells_, "cell")));
}

}  // namespace walnut::cli
