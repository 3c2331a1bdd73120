#include "serve/retraining/version_index.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "core/errors.h"

namespace walnut::serve {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, check, text, ids)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Judgement, time, verdict, reason, findings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredVersion, number, previous, given, judgement, fingerprint, written, users,
                                   items, events, position, erased_through)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VersionIndex, origin, given, current, interval_start, versions, refusals)

namespace {

constexpr int kIndexFormat = 1;

}  // namespace

const StoredVersion& VersionIndex::At(int64_t number) const {
  std::vector<int64_t> numbers;
  for (const StoredVersion& version : versions) {
    if (version.number == number) return version;
    numbers.push_back(version.number);
  }
  throw NotFound("there is no version {}; the server keeps {}", number, fmt::join(numbers, ", "));
}

uint64_t VersionIndex::oldest_position() const {
  return std::ranges::min_element(versions, {}, &StoredVersion::position)->position;
}

bool VersionIndex::Recognize(uint64_t file) {
  if (std::exchange(given, file) == file) return !versions.empty();
  int64_t number = current;  // It steps back through the versions that led to the current one.
  for (StoredVersion& version : std::views::reverse(versions)) {
    if (version.number != number) continue;
    if (number == current && version.fingerprint == file) version.given = file;
    if (version.given == file) {
      current = number;
      return true;
    }
    number = version.previous;
  }
  return false;
}

void VersionIndex::Add(StoredVersion version, int64_t most) {
  version.previous = current;
  while (std::ssize(versions) >= most) {
    versions.erase(versions.begin() + (versions.size() > 1 && versions.front().number == current ? 1 : 0));
  }
  current = version.number;
  versions.push_back(std::move(version));
}

void VersionIndex::AddRefusal(Judgement refusal) {
  if (refusals.size() >= kMostRefusals) refusals.erase(refusals.begin());
  refusals.push_back(std::move(refusal));
}

std::string TextOf(const VersionIndex& index) {
  nlohmann::json json = index;
  json["format"] = kIndexFormat;
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

VersionIndex ParseVersionIndex(std::string_view text, std::string_view name) {
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    if (const int format = json.at("format").get<int>(); format > kIndexFormat) {
      throw FailedPrecondition("{} has format {}, and this Walnut reads up to format {}; use a newer Walnut", name,
                               format, kIndexFormat);
    }
    auto index = json.get<VersionIndex>();
    if (std::ranges::count(index.versions, index.current, &StoredVersion::number) != (index.current == 0 ? 0 : 1) ||
        index.versions.empty() != (index.current == 0)) {
      throw DataLoss("{} is damaged: it does not list its current version once", name);
    }
    return index;
  } catch (const nlohmann::json::exception& error) {
    throw DataLoss("{} is damaged: {}", name, error.what());
  }
}

Judgement ParseJudgement(std::string_view summary) {
  try {
    const nlohmann::json gate = nlohmann::json::parse(summary).at("gate");
    Judgement judgement = {.verdict = gate.at("verdict").get<std::string>(),
                           .reason = gate.at("reason").get<std::string>()};
    for (const char* list : {"objections", "clues"}) {
      for (const nlohmann::json& finding : gate.at(list)) judgement.findings.push_back(finding.get<Finding>());
    }
    return judgement;
  } catch (const nlohmann::json::exception&) {
    throw DataLoss("the training printed no verdict");
  }
}

}  // namespace walnut::serve
