#include "sources.h"

#include <filesystem>

#include "column_stream.h"
#include "data/read/pairs.h"
#include "jobs/jobs.h"

namespace walnut::python {
namespace {

std::vector<std::filesystem::path> ToPaths(nb::handle list) {
  const std::vector<std::string> texts = ToTexts(list);
  return {texts.begin(), texts.end()};
}

const void* AddressOf(nb::handle array) {
  return array.is_none() ? nullptr : nb::cast<nb::ndarray<nb::ro>>(array).data();
}

Column ToColumn(nb::handle column) {
  return {.name = ToText(column.attr("name")),
          .format = ToText(column.attr("format")),
          .length = nb::cast<int64_t>(column.attr("length")),
          .null_count = nb::cast<int64_t>(column.attr("null_count")),
          .validity = AddressOf(column.attr("validity")),
          .values = AddressOf(column.attr("values")),
          .texts = ToTexts(column.attr("texts"))};
}

// Called without the GIL, which it takes only to open the table and to let go of it.
template <typename Read>
auto ReadTable(nb::handle open, const Read& read) {
  const GilHeld held;
  const nb::object table = open();
  std::optional<ColumnStream> own;
  if (nb::isinstance<nb::list>(table)) {
    std::vector<Column> columns;
    for (const nb::handle column : table) columns.push_back(ToColumn(column));
    own.emplace(std::move(columns));
  }
  auto* stream =
      own ? own->get() : static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(table.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw nb::python_error();
  const GilReleased released;
  return read(stream);
}

template <typename Index>
jobs::LogSource MatrixSource(const nb::tuple& parts) {
  return [rows = nb::cast<int64_t>(parts[0]), cols = nb::cast<int64_t>(parts[1]), offsets = ToTensor(parts[2]),
          columns = ToTensor(parts[3]), values = ToTensor(parts[4])](const ReadOptions& options) {
    const CsrArrays<Index> matrix{rows, cols, offsets.Flat<Index>(), columns.Flat<Index>(), values.Flat<float>()};
    return Log::FromMatrix(matrix, options);
  };
}

}  // namespace

jobs::LogSource ToLogSource(nb::handle source) {
  if (source.is_none()) return nullptr;
  if (nb::isinstance<nb::list>(source)) return jobs::LogFiles(ToPaths(source));
  if (nb::isinstance<nb::tuple>(source)) {
    const auto parts = nb::borrow<nb::tuple>(source);
    return ToTensor(parts[2]).dtype() == DType::kInt32 ? MatrixSource<int32_t>(parts) : MatrixSource<int64_t>(parts);
  }
  return [source](const ReadOptions& options) {
    return ReadTable(source, [&](ArrowArrayStream* stream) { return ReadLog(stream, options); });
  };
}

IdPairs ReadPairsFrom(nb::handle source, const ReadOptions& options, const ReadOptions& trained) {
  const auto read = [&](const auto& table) { return data::ReadPairsLike(table, options, trained); };
  if (!nb::isinstance<nb::list>(source)) return WithoutGil([&] { return ReadTable(source, read); });
  return WithoutGil([&, paths = ToPaths(source)] { return read(paths.at(0)); });
}

jobs::Options ToOptions(jobs::Job job, const nb::dict& given) {
  jobs::Options options;
  for (const auto [name, held] : given) {
    const jobs::Option& option = jobs::FindOption(job, ToText(name));
    const nb::handle value = held;
    if (nb::isinstance<nb::list>(value)) {
      options.Set(option, ToTexts(value));
    } else if (option.name == "users") {
      options.users = [value](const ReadOptions& read) {
        return ReadTable(value, [&](ArrowArrayStream* stream) { return ReadUsers(stream, read); });
      };
    } else if (option.type == jobs::OptionType::kTable) {
      options.items = [value](const ReadOptions& read) {
        return ReadTable(value, [&](ArrowArrayStream* stream) { return ReadItems(stream, read); });
      };
    } else if (option.name == "against") {
      options.against = nb::cast<Model>(value);
    } else {
      options.TakeSettingsFrom(nb::cast<const Model&>(value));
    }
  }
  return options;
}

}  // namespace walnut::python
