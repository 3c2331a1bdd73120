#include "data/log_files.h"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

namespace walnut::test {

std::vector<std::string> Lines(const Log& log) {
  std::vector<std::string> lines;
  for (int64_t index = 0; index < log.size(); ++index) {
    const Event event = log.at(index);
    std::string& line = lines.emplace_back(event.user + "|" + event.item);
    if (event.value) line += fmt::format("|{}", *event.value);
    if (event.time) line += fmt::format("|{}", static_cast<double>(*event.time) / 1e6);
  }
  return lines;
}

Log LogOf(std::string_view bytes, const ReadOptions& options) {
  const TempFolder folder;
  return ReadLog(folder.Write("log.csv", bytes), options);
}

testing::AssertionResult Refused(std::string_view bytes, std::initializer_list<std::string_view> phrases,
                                 ErrorCode code, const ReadOptions& options) {
  return Fails([&] { LogOf(bytes, options); }, code, phrases);
}

std::string Gzip(std::string_view bytes) {
  const TempFolder folder;
  gzFile file = gzopen((folder / "log.gz").c_str(), "wb1");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return Contents(folder / "log.gz");
}

std::string Zstd(std::string_view bytes) {
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  return packed;
}

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string Repeated(std::string_view text, size_t times) {
  std::string all(text);
  while (all.size() < text.size() * times) all += all;
  all.resize(text.size() * times);
  return all;
}

}  // namespace walnut::test
