#include "serve/retraining/version_store.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/errors.h"
#include "io/atomic_file.h"
#include "io/file_bytes.h"
#include "models/history.h"
#include "serve/memory_budget.h"
#include "serve/recorder.h"

namespace walnut::serve {
namespace {

namespace fs = std::filesystem;

// Whoever reads the state folder as a log skips models and hidden files, so every name here is one or the other.
constexpr std::string_view kIndexName = ".index.json";
constexpr std::string_view kTrainingName = ".training";
constexpr std::string_view kCurrentName = "current.walnut";

bool IsVersionFile(const fs::path& path) {
  const std::string stem = path.stem().string();
  return path.extension() == ".walnut" && stem.find_first_not_of("0123456789") == std::string::npos;
}

void PointLinkAt(const fs::path& link, const fs::path& target) {
  if (std::error_code missing; fs::read_symlink(link, missing) == target) return;
  const fs::path temporary = link.parent_path() / ".link.tmp";
  fs::remove(temporary);
  fs::create_symlink(target, temporary);
  fs::rename(temporary, link);
}

}  // namespace

VersionStore::VersionStore(const ServeOptions& options, const LiveState& live)
    : options_(options), live_(live), folder_(fs::absolute(options.state) / "versions") {
  const fs::path file = folder_ / kIndexName;
  if (fs::exists(file)) {
    const SharedArray<char> text = io::CopyOfFile(file);
    index_ = ParseVersionIndex({text.data(), text.size()}, file.string());
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      if (entry.path().extension() == ".tmp") fs::remove(entry.path());
    }
    ClearTraining();
    Tidy();
  } else if (fs::is_directory(folder_) && std::ranges::any_of(fs::directory_iterator(folder_), IsVersionFile)) {
    throw DataLoss("{} has versions, but not their {}. Restore that, or move the folder away and serve one of them",
                   folder_.string(), kIndexName);
  }
  if (std::exchange(index_.origin, live.origin()) == live.origin()) return;
  for (StoredVersion& version : index_.versions)
    version.position = version.erased_through = 0;  // The journal is another.
}

VersionIndex VersionStore::index() const {
  const std::lock_guard lock(index_mutex_);
  return index_;
}

fs::path VersionStore::FileOf(int64_t version) const { return folder_ / fmt::format("{}.walnut", version); }

fs::path VersionStore::TrainedFile() const { return folder_ / kTrainingName / "model.walnut"; }

void VersionStore::ClearTraining() {
  std::error_code ignored;
  fs::remove_all(folder_ / kTrainingName, ignored);
}

VersionIndex VersionStore::WithGiven(const LoadedModel& given) {
  if (empty()) Commit(index());  // No crash may leave a version without an index.
  const std::string reason = fmt::format("The server was given {}.", options_.model.filename().string());
  VersionIndex next = With(given, {.time = Now(), .verdict = "given", .reason = reason}, {});
  next.given = next.versions.back().given = given.identity.fingerprint;
  next.interval_start = Now();
  return next;
}

VersionIndex VersionStore::WithTrained(const LoadedModel& trained, Judgement judgement) {
  const VersionIndex earlier = index();
  VersionIndex next = With(trained, std::move(judgement), TrainedFile());
  next.versions.back().given = earlier.At(earlier.current).given;
  return next;
}

VersionIndex VersionStore::With(const LoadedModel& loaded, Judgement judgement, const fs::path& finished_file) {
  VersionIndex next = index();
  const ModelInfo& info = loaded.model.info();
  StoredVersion version = {.number = next.next_number(),
                           .judgement = std::move(judgement),
                           .fingerprint = loaded.identity.fingerprint,
                           .written = loaded.identity.written,
                           .users = info.users,
                           .items = info.items,
                           .events = info.events,
                           .position = models::JournalPosition(loaded.model, live_.origin()),
                           .erased_through = live_.latest_erasure()};  // It is read before the users are looked at.
  const fs::path file = FileOf(version.number);
  if (const std::vector<std::string> erased = ErasedUsersOf(loaded.model); erased.empty() && !finished_file.empty()) {
    fs::rename(finished_file, file);
    io::SyncFolder(folder_);
  } else {
    loaded.model.Forget(erased).model.Save(file);
  }
  next.Add(std::move(version), options_.retraining.versions);
  return next;
}

void VersionStore::Commit(VersionIndex index) {
  for (StoredVersion& version : index.versions) DropErasedIds(version.judgement);
  for (Judgement& refusal : index.refusals) DropErasedIds(refusal);
  if (index == index_ && !index.versions.empty()) return;  // So a server can start on a full disk.
  if (fs::create_directory(folder_)) io::SyncFolder(options_.state);
  io::AtomicFile file(folder_ / kIndexName);
  file.Write(TextOf(index));
  file.CommitOrDiscard();
  const std::lock_guard lock(index_mutex_);
  index_ = std::move(index);
}

void VersionStore::Tidy() {
  try {
    const VersionIndex kept = index();
    if (kept.current != 0) PointLinkAt(folder_ / kCurrentName, FileOf(kept.current).filename());
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      const auto is_entry = [&](const StoredVersion& version) { return FileOf(version.number) == entry.path(); };
      if (IsVersionFile(entry.path()) && std::ranges::none_of(kept.versions, is_entry)) fs::remove(entry.path());
    }
  } catch (const std::exception& error) {
    options_.log(fmt::format("cannot tidy {}: {}", folder_.string(), error.what()));
  }
}

bool VersionStore::has_erasures_to_apply() const {
  const std::lock_guard lock(index_mutex_);
  return std::ranges::any_of(
      index_.versions, [&](const StoredVersion& version) { return version.erased_through < live_.latest_erasure(); });
}

// The index is written last, so after a crash the work is found again. The journal keeps erasures for good.
void VersionStore::ApplyErasures() {
  const uint64_t latest = live_.latest_erasure();
  VersionIndex next = index();
  std::exception_ptr failure;
  for (StoredVersion& version : next.versions) {
    if (version.erased_through >= latest) continue;
    try {
      const fs::path file = FileOf(version.number);
      RequireRoomToLoad(file);
      const Model model = Model::Load(file, LoadMode::kCopied);
      if (const std::vector<std::string> erased = ErasedUsersOf(model); !erased.empty()) {
        model.Forget(erased).model.Save(file);
      }
      version.erased_through = latest;
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }
  Commit(std::move(next));
  if (failure) std::rethrow_exception(failure);
}

// A model that holds an erasure has only what its user did after coming back, and may keep that.
std::vector<std::string> VersionStore::ErasedUsersOf(const Model& model) const {
  const uint64_t position = models::JournalPosition(model, live_.origin());
  std::vector<std::string> erased;
  if (live_.latest_erasure() <= position) return erased;
  for (int64_t row = 0; row < model.info().users; ++row) {
    if (live_.WasErased(model.UserId(row), position)) erased.emplace_back(model.UserId(row));
  }
  return erased;
}

// A bot that comes back after its erasure is named by later judgements again. Positions follow the clock.
void VersionStore::DropErasedIds(Judgement& judgement) const {
  const auto must_go = [&](const std::string& id) {
    return !live_.Read(id, static_cast<uint64_t>(judgement.time), [](const io::JournalRecord&) {});
  };
  for (Finding& finding : judgement.findings) std::erase_if(finding.ids, must_go);
}

}  // namespace walnut::serve
