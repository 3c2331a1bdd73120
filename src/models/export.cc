#include <algorithm>
#include <ostream>

#include "core/arithmetic.h"
#include "core/errors.h"
#include "io/atomic_file.h"
#include "models/model_data.h"
#include "walnut/model.h"

namespace walnut {
namespace {

namespace fs = std::filesystem;

// Version 1.0 of NumPy's format: a magic string, the length of a Python dict, that dict padded to a line, the elements.
fs::path WriteArray(const fs::path& path, const models::Factors& factors) {
  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  constexpr int64_t kPreambleBytes = kMagic.size() + 2;
  std::string dict = fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}",
                                 factors.view().rows(), factors.width());
  dict.resize(RoundUp(kPreambleBytes + std::ssize(dict) + 1, kAlignment) - kPreambleBytes, ' ');
  dict.back() = '\n';

  io::AtomicFile file(path);
  file.Write(std::string(kMagic) + static_cast<char>(dict.size()) + '\0' + dict);
  file.Write({reinterpret_cast<const char*>(factors.elements().data()), factors.elements().size_bytes()});
  file.Commit();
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
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw IoError("cannot make the folder {}: {}", folder.string(), error.message());
  std::vector<fs::path> files = {WriteArray(folder / "user_factors.npy", data_->user_factors),
                                 WriteArray(folder / "item_factors.npy", data_->item_factors),
                                 WriteIds(folder / "user_ids.txt", data_->users),
                                 WriteIds(folder / "item_ids.txt", data_->items)};
  for (const auto& [name, layer] : data_->layers) {
    std::string file = name + ".npy";
    std::ranges::replace(file, '/', '_');
    files.push_back(WriteArray(folder / file, layer));
  }
  return files;
}

}  // namespace walnut
