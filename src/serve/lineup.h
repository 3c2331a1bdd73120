// Decides which model answers a user.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "serve/measure/trial.h"
#include "serve/served_model.h"

namespace walnut::serve {

struct Assignment {
  std::shared_ptr<const ServedModel> served;
  std::optional<uint16_t> group;  // The user's group in the trial, if there are a user and a trial.
};

// The models with which a request began.
struct Lineup {
  std::shared_ptr<const ServedModel> main;
  std::shared_ptr<const ServedModel> candidate;  // This and `trial` are null without a trial.
  const Trial* trial = nullptr;

  // `user` is empty if the question names none.
  Assignment For(const std::string& user) const {
    if (trial == nullptr || user.empty()) return {main};
    const uint16_t group = Trial::GroupOf(main->UserId(user));
    return {trial->GetsCandidate(group) ? candidate : main, group};
  }

  // Returns whether `holds` is true of either model.
  bool Any(const auto& holds) const { return holds(*main) || (candidate && holds(*candidate)); }

  // Returns how far both models hold the journal.
  uint64_t position() const { return candidate ? std::min(main->position(), candidate->position()) : main->position(); }
};

}  // namespace walnut::serve
