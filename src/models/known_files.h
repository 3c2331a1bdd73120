// Keeps a save from undoing another writer's change to a model's file.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace walnut::models {

struct ModelData;

// Remembers what each file held when it was last loaded or saved. A model shares one with all that are made from it by
// Update or Forget. Any thread may call any method.
class KnownFiles {
 public:
  // Notes that `file` holds `model`, and ends in these checksums.
  void Note(const std::filesystem::path& file, const std::shared_ptr<const ModelData>& model,
            const std::string& checksums);

  // Throws Aborted if `model` is a change to what `file` held, and the file holds another model by now. A model that
  // the file itself once held passes, since the only reason to save that one again is to go back to it. Update and
  // Forget therefore return a new ModelData even if they change nothing.
  void RequireUnchanged(const std::filesystem::path& file, const std::shared_ptr<const ModelData>& model) const;

 private:
  struct Record {
    std::vector<std::weak_ptr<const ModelData>> models;  // All that the file has held.
    std::string checksums;                               // Those of the last one.
  };

  mutable std::mutex mutex_;
  std::map<std::filesystem::path, Record> files_;
};

}  // namespace walnut::models
