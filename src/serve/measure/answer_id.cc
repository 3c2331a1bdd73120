#include "serve/measure/answer_id.h"

#include <fmt/compile.h>

#include <charconv>

#include "core/hash.h"

// An id is two 64-bit words. Their fields are, from the highest bit down:
//   serial (48), group (16)
//   checksum (48), model slot (4), route (4), source (4), whether there is a group (4)
// The first word is masked by a hash of the second, so that a visitor cannot read a site's traffic off two ids.

namespace walnut::serve {
namespace {

std::optional<uint64_t> ParseWord(std::string_view digits) {
  uint64_t word = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), word, 16);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
  return word;
}

}  // namespace

uint64_t AnswerIdCodec::Checksum(uint64_t numbers, uint64_t labels) const {
  return Mix(Mix(numbers ^ key_) + labels) >> 16;
}

AnswerIdCodec::Text AnswerIdCodec::Spell(const AnswerId& id) const {
  const uint64_t numbers = id.serial << 16 | id.group.value_or(0);
  const uint64_t labels = uint64_t{id.model_slot} << 12 | static_cast<uint64_t>(id.route) << 8 |
                          static_cast<uint64_t>(id.source) << 4 | (id.group ? 1U : 0U);
  const uint64_t second = Checksum(numbers, labels) << 16 | labels;
  Text text;
  fmt::format_to(text.data(), FMT_COMPILE("{:016x}{:016x}"), numbers ^ Mix(second + key_), second);
  return text;
}

std::optional<AnswerId> AnswerIdCodec::Parse(std::string_view text) const {
  if (text.size() != Text().size()) return std::nullopt;
  const std::optional<uint64_t> first = ParseWord(text.substr(0, 16));
  const std::optional<uint64_t> second = ParseWord(text.substr(16));
  if (!first || !second) return std::nullopt;
  const uint64_t numbers = *first ^ Mix(*second + key_);
  const uint64_t labels = *second & 0xFFFF;
  const uint64_t route = labels >> 8 & 0xF;
  const uint64_t source = labels >> 4 & 0xF;
  if (*second >> 16 != Checksum(numbers, labels)) return std::nullopt;
  if (route >= kListRouteNames.size() || source >= AnswerId::kSources) return std::nullopt;
  AnswerId id = {.serial = numbers >> 16,
                 .model_slot = static_cast<uint8_t>(labels >> 12),
                 .route = static_cast<ListRoute>(route),
                 .source = static_cast<Source>(source)};
  if ((labels & 1) != 0) id.group = static_cast<uint16_t>(numbers);
  return id;
}

}  // namespace walnut::serve
