// Model::Export.

#include <algorithm>
#include <ostream>

#include "core/errors.h"
#include "formats/numpy.h"
#include "io/atomic_file.h"
#include "models/kind.h"
#include "models/model_data.h"
#include "walnut/model.h"

namespace walnut {
namespace {

namespace fs = std::filesystem;

fs::path WriteArray(const fs::path& path, const models::Factors& factors) {
  formats::WriteNumpy(path, factors.elements(), factors.view().rows(), factors.width());
  return path;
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

std::vector<fs::path> Model::Export(const fs::path& folder) const {
  const models::Factors* users = data_->scorer->factors(models::Side::kUsers);
  const models::Factors* items = data_->scorer->factors(models::Side::kItems);
  if (users == nullptr || items == nullptr) {
    throw FailedPrecondition("the {} model has no factors to export", models::KindOf(info().settings).name);
  }
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw IoError("cannot make the folder {}: {}", folder.string(), error.message());
  std::vector<fs::path> files = {
      WriteArray(folder / "user_factors.npy", *users), WriteArray(folder / "item_factors.npy", *items),
      WriteIds(folder / "user_ids.txt", data_->users), WriteIds(folder / "item_ids.txt", data_->items)};
  for (const auto& [name, array] : data_->scorer->ExtraArrays()) {
    std::string file = name + ".npy";
    std::ranges::replace(file, '/', '_');
    files.push_back(WriteArray(folder / file, array));
  }
  return files;
}

}  // namespace walnut
