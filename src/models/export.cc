// Model::Export.

#include "models/export.h"

#include <algorithm>
#include <ostream>

#include "core/errors.h"
#include "formats/numpy.h"
#include "io/atomic_file.h"
#include "models/cold.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "walnut/model.h"

namespace walnut {
namespace {

namespace fs = std::filesystem;

template <typename T>
fs::path WriteElements(const fs::path& path, std::span<const T> elements, const Shape& shape) {
  formats::WriteNumpy(path, Tensor::Wrap(DTypeOf<T>(), shape, const_cast<T*>(elements.data()), nullptr));
  return path;
}

fs::path WriteArray(const fs::path& path, const models::Factors& factors) {
  return WriteElements(path, factors.elements(), {factors.view().rows(), factors.width()});
}

// The two arrays are a matrix of users by items, in compressed sparse rows.
void WriteSeenItems(const fs::path& folder, const Model& model, std::vector<fs::path>& files) {
  Buffer<int64_t> offsets = {0};
  Buffer<int32_t> items;
  for (int64_t user = 0; user < model.info().users; ++user) {
    const std::vector<int32_t> seen = model.AllSeenItems(user);
    items.insert(items.end(), seen.begin(), seen.end());
    offsets.push_back(std::ssize(items));
  }
  files.push_back(WriteElements<int64_t>(folder / "seen_offsets.npy", offsets, {std::ssize(offsets)}));
  files.push_back(WriteElements<int32_t>(folder / "seen_items.npy", items, {std::ssize(items)}));
}

// A file from an earlier export is replaced even by an empty one, since its rows would be wrong.
void WriteUnlistedItems(const fs::path& folder, const models::ModelData& model, std::vector<fs::path>& files) {
  std::vector<int32_t> rows;
  for (int32_t row = 0; row < model.items.size(); ++row) {
    if (model.blocks.Has(row)) rows.push_back(row);
  }
  const fs::path path = folder / "unlisted_items.npy";
  std::error_code ignored;
  if (!rows.empty() || fs::exists(path, ignored))
    files.push_back(WriteElements<int32_t>(path, rows, {std::ssize(rows)}));
}

// An id is quoted as in CSV only if a line could not hold it as it is.
void WriteLine(std::string_view id, std::ostream& out) {
  if (id.find_first_of("\r\n") == std::string_view::npos && !id.starts_with('"')) {
    out << id << '\n';
    return;
  }
  out << '"';
  for (const char byte : id) (byte == '"' ? out << '"' : out) << byte;
  out << "\"\n";
}

fs::path WriteIds(const fs::path& path, const data::Ids& ids) {
  io::WriteAtomically(path, [&](std::ostream& out) {
    for (int32_t row = 0; row < ids.size(); ++row) WriteLine(ids.Key(row), out);
  });
  return path;
}

}  // namespace

const models::Factors& models::FactorsToExport(const ModelData& model, Side side) {
  const Factors* factors = model.scorer->factors(side);
  if (factors == nullptr)
    throw FailedPrecondition("the {} model has no factors to export", KindOf(model.settings()).name);
  return *factors;
}

std::vector<fs::path> Model::Export(const fs::path& folder) const {
  const models::Factors& users = models::FactorsToExport(*data_, models::Side::kUsers);
  const models::Factors& items = models::FactorsToExport(*data_, models::Side::kItems);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw IoError("cannot make the folder {}: {}", folder.string(), error.message());
  std::vector<fs::path> files = {
      WriteArray(folder / "user_factors.npy", users), WriteArray(folder / "item_factors.npy", items),
      WriteIds(folder / "user_ids.txt", data_->users), WriteIds(folder / "item_ids.txt", data_->items)};
  for (const auto& [name, array] : data_->scorer->ExtraArrays()) {
    std::string file = name + ".npy";
    std::ranges::replace(file, '/', '_');
    files.push_back(WriteArray(folder / file, array));
  }
  for (const auto& [side, name] :
       {std::pair{models::Side::kUsers, "cold_users.npy"}, {models::Side::kItems, "cold_items.npy"}}) {
    if (data_->space(side).empty()) continue;
    const std::vector<int32_t> rows = ColdRows(*data_, side);
    files.push_back(WriteElements<int32_t>(folder / name, rows, {std::ssize(rows)}));
  }
  WriteSeenItems(folder, *this, files);
  WriteUnlistedItems(folder, *data_, files);
  return files;
}

}  // namespace walnut
