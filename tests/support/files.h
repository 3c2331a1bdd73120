#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace walnut::test {

// A fresh folder, removed with its contents at the end of the scope.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  // Writes a file here and returns its path.
  std::filesystem::path Write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

std::string Contents(const std::filesystem::path& file);

// A file or folder of the public data sets, which are not part of the project: they are looked for under
// $WALNUT_DATA. A test that gets nothing skips itself.
std::optional<std::filesystem::path> PublicData(std::string_view name);

}  // namespace walnut::test
