#include "models/known_files.h"

#include <algorithm>
#include <array>

#include "core/errors.h"
#include "io/safetensors.h"
#include "models/model_file.h"

namespace walnut::models {
namespace {

// A file goes by its name and by where its links lead, since another writer may replace either.
std::array<std::filesystem::path, 2> NamesOfFile(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path given = std::filesystem::absolute(file, error);
  const std::filesystem::path resolved = std::filesystem::canonical(file, error);
  return {given, error ? given : resolved};
}

}  // namespace

void KnownFiles::Note(const std::filesystem::path& file, const std::shared_ptr<const ModelData>& model,
                      const std::string& checksums) {
  const std::lock_guard lock(mutex_);
  for (const std::filesystem::path& name : NamesOfFile(file)) {
    Record& record = files_[name];
    std::erase_if(record.models, [&](const auto& held) { return held.expired() || held.lock() == model; });
    record.models.emplace_back(model);
    record.checksums = checksums;
  }
}

void KnownFiles::RequireUnchanged(const std::filesystem::path& file,
                                  const std::shared_ptr<const ModelData>& model) const {
  const std::lock_guard lock(mutex_);
  bool is_known = false;
  for (const std::filesystem::path& name : NamesOfFile(file)) {
    const auto known = files_.find(name);
    if (known == files_.end()) continue;
    const Record& record = known->second;
    if (std::ranges::any_of(record.models, [&](const auto& held) { return held.lock() == model; })) return;
    if (io::HasChecksums(file, record.checksums)) return;
    is_known = true;
  }
  if (!is_known || !io::HasFormat(file, kModelFormat)) return;
  throw Aborted(
      "another writer has changed {} meanwhile, and saving would undo that; load it and make your change again, or "
      "save under another name",
      file.string());
}

}  // namespace walnut::models
