#include "serve/measure/measurements.h"

#include <algorithm>
#include <new>
#include <random>

#include "data/read/text/text.h"
#include "serve/recorder.h"

namespace walnut::serve {
namespace {

constexpr int64_t kTicksPerSave = std::chrono::minutes(1) / Timeline::kStep;

uint64_t RandomKey() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

// The file's name starts with a dot, so that `update` does not take it for a log when it reads the folder.
std::optional<Trial> TrialOf(const ServeOptions& options) {
  if (options.candidate.empty()) return std::nullopt;
  return std::optional<Trial>(std::in_place, options.candidate_share,
                              options.state.empty() ? options.state : options.state / ".trial", options.log);
}

}  // namespace

Measurements::Measurements(const ServeOptions& options, const RequestMetrics& requests)
    : options_(options), requests_(requests), start_time_(Now() / 1e6), codec_(RandomKey()), trial_(TrialOf(options)) {}

Measurements::~Measurements() {
  if (trial_) trial_->Save();
}

AnswerIdCodec::Text Measurements::CountAnswer(const Answer& answer) {
  const uint64_t serial = ++answers_;
  const AnswerId id = {serial, counts_.SlotFor(answer.model, serial), answer.route, answer.source, answer.group};
  counts_.CountAnswer(id, answer.is_empty);
  if (answer.source == Source::kFallback) ++fallbacks_;
  if (answer.is_empty) ++empty_;
  if (trial_) trial_->Add(id, {.answers = 1});
  return codec_.Spell(id);
}

bool Measurements::CountEvent(std::string_view answer_id, std::string_view type) {
  const std::optional<AnswerId> id = codec_.Parse(answer_id);
  if (!id || id->serial > static_cast<uint64_t>(answers_)) {
    ++unknown_ids_;
    return false;
  }
  const bool is_conversion = std::ranges::any_of(
      options_.conversion_events, [&](const std::string& name) { return data::SameIgnoringCase(name, type); });
  const std::lock_guard lock(ledger_mutex_);
  const std::optional<Tally> credit = ledger_.Credit(id->serial, is_conversion);
  if (!credit || !counts_.Credit(*id, *credit)) {
    ++expired_ids_;
    return false;
  }
  timeline_.Credit(id->serial, *credit);
  if (trial_) trial_->Add(*id, *credit);
  return true;
}

void Measurements::SetCandidate(uint64_t fingerprint) { trial_->SetCandidate(fingerprint, answers_, Now()); }

// The time follows the steady clock, so that the timeline stays in order when the system's clock is set back.
Timeline::Reading Measurements::Read() const {
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  return {start_time_ + elapsed.count(), requests_.traffic(), answers_, fallbacks_, empty_};
}

void Measurements::Tick() {
  try {
    timeline_.Advance(Read());
  } catch (const std::bad_alloc&) {
    return;  // The current step just lasts longer.
  }
  if (trial_ && ++ticks_ % kTicksPerSave == 0) trial_->Save();
}

}  // namespace walnut::serve
