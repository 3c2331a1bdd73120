// The compiled sides of bench/run.py's operator suites, which Python's overhead would otherwise hide.
//
//   walnut_contestant about
//   walnut_contestant ceilings THREADS BUDGET
//   walnut_contestant walnut|baseline|onednn JOB THREADS BUDGET FOLDER...
//
// The side "baseline" is Walnut in the role of the peer.
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "contestant.h"
#include "core/errors.h"
#include "io/file_bytes.h"
#include "walnut/runtime.h"

namespace walnut::bench {
namespace {

#ifdef WALNUT_CONTESTANT_ONEDNN
constexpr bool kHasOneDnn = true;
constexpr auto* kRunOneDnn = RunOneDnn;
#else
constexpr bool kHasOneDnn = false;
constexpr decltype(&RunOneDnn) kRunOneDnn = nullptr;
#endif

std::string Between(std::string_view text, std::string_view before, char after) {
  text.remove_prefix(text.find(before) + before.size());
  return std::string(text.substr(0, text.find(after)));
}

// Reads as much of the .npy format as peers/cases.py writes.
Tensor ReadArray(const std::filesystem::path& path) {
  const SharedArray<char> file = io::MapFile(path);
  const std::string_view all(file.data(), file.size());
  const std::string_view data = all.substr(all.find('\n', all.find("'shape'")) + 1);

  Shape shape;
  std::istringstream sizes(Between(all, "'shape': (", ')'));
  for (int64_t size = 0; sizes >> size; sizes.ignore()) shape = Concat(shape, {size});

  const std::string type = Between(all, "'descr': '", '\'');
  if (type.starts_with("|S")) {
    Tensor tensor(DType::kString, shape);
    const size_t width = std::stoul(type.substr(2));
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const std::string_view padded = data.substr(i * width, width);
      tensor.Flat<std::string>()[i] = padded.substr(0, padded.find('\0'));
    }
    return tensor;
  }
  const std::map<std::string, DType> dtypes = {
      {"|b1", DType::kBool}, {"|i1", DType::kInt8}, {"<i8", DType::kInt64}, {"<f4", DType::kFloat32}};
  Tensor tensor(dtypes.at(type), shape);
  data.copy(static_cast<char*>(tensor.data()), tensor.bytes());
  return tensor;
}

NamedTensors ReadInputs(const std::filesystem::path& folder) {
  NamedTensors inputs;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".npy") inputs.emplace(entry.path().stem(), ReadArray(entry.path()));
  }
  return inputs;
}

void WriteOutputs(const std::filesystem::path& folder, std::string_view side, const NamedTensors& outputs) {
  for (const auto& [name, tensor] : outputs) {
    std::ofstream(folder / fmt::format("{}.{}.{}", name, Name(tensor.dtype()), side), std::ios::binary)
        .write(static_cast<const char*>(tensor.data()), static_cast<std::streamsize>(tensor.bytes()));
  }
}

void Run(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == "about") {
    fmt::print(R"({{"walnut": "{}", "simd": "{}", "onednn": {}}})", Version(), SimdTarget(), kHasOneDnn);
    return;
  }
  if (words.size() == 3 && words[0] == "ceilings") {
    const RunScope scope({.threads = std::stoi(words[1])});
    fmt::print("{}", MeasureCeilings(std::stod(words[2])));  // This is how fmt prints a map, and JSON too.
    return;
  }
  if (words.size() < 5) throw InvalidArgument("this program is a part of bench/run.py; run that instead");
  const bool is_peer = words[0] != "walnut";
  auto* const run = words[0] == "onednn" ? kRunOneDnn : RunWalnut;
  if (run == nullptr) throw Unimplemented("this build has no oneDNN");

  const RunScope scope({.threads = std::stoi(words[2])});
  std::vector<double> seconds;
  for (const std::string& folder : std::span(words).subspan(4)) {
    const Result result = run(words[1], ReadInputs(folder), std::stod(words[3]));
    WriteOutputs(folder, is_peer ? "peer" : "walnut", result.outputs);
    seconds.push_back(result.seconds);
  }
  fmt::print(R"({{"seconds": {}}})", seconds);
}

}  // namespace

double TypicalSeconds(double budget, FunctionRef<void()> work, FunctionRef<void()> prepare) {
  prepare();
  work();
  std::vector<double> seconds;
  for (double total = 0; seconds.empty() || total < budget; total += seconds.back()) {
    prepare();
    const auto start = std::chrono::steady_clock::now();
    work();
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return (seconds[(seconds.size() - 1) / 2] + seconds[seconds.size() / 2]) / 2;
}

}  // namespace walnut::bench

int main(int argc, char** argv) {
  try {
    walnut::bench::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
