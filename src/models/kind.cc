#include "models/kind.h"

#include <algorithm>

#include "core/errors.h"
#include "models/kinds/list.h"

namespace walnut::models {
namespace {

void AddKind(const KindDef& kind, std::vector<const KindDef*>& kinds) {
  if (kind.name.empty() || kind.describe == nullptr || kind.fit == nullptr || kind.load == nullptr) {
    throw InvalidArgument("the kind of model {} needs a name, describe, fit and load", Quoted(kind.name));
  }
  for (const KindDef* other : kinds) {
    const bool has_same_model = other->defaults.model == kind.defaults.model;
    if (has_same_model != (other->name == kind.name) ||
        (has_same_model && other->defaults.feedback == kind.defaults.feedback)) {
      throw InvalidArgument("the kind of model {} has the name or the ModelKind of {}", Quoted(kind.name),
                            Quoted(other->name));
    }
  }
  kinds.push_back(&kind);
}

std::vector<const KindDef*>& KindRegistry() {
  static std::vector<const KindDef*> registry = [] {
    std::vector<const KindDef*> kinds;
    for (const KindDef* kind : BuiltinKinds()) AddKind(*kind, kinds);
    return kinds;
  }();
  return registry;
}

}  // namespace

const KindSetting* KindDef::Find(const Setting& setting) const {
  const auto row = std::ranges::find(settings, &setting, &KindSetting::setting);
  return row == settings.end() ? nullptr : &*row;
}

bool KindDef::Uses(const Setting& setting) const {
  const KindSetting* row = Find(setting);
  return row != nullptr && !row->is_ignored();
}

std::span<const KindDef* const> Kinds() { return KindRegistry(); }

void RegisterKind(const KindDef& kind) { AddKind(kind, KindRegistry()); }

const KindDef* FindKind(ModelKind model, Feedback feedback) {
  for (const KindDef* kind : Kinds()) {
    if (kind->defaults.model == model && kind->defaults.feedback == feedback) return kind;
  }
  return nullptr;
}

const KindDef& KindOf(const Settings& settings) {
  if (const KindDef* kind = FindKind(settings.model, settings.feedback)) return *kind;
  const KindDef& named = KindOf(settings.model);
  if (named.predicts_ratings()) throw InvalidArgument("--model {} needs --feedback explicit", named.name);
  throw InvalidArgument("--model {} does not predict ratings; leave out --feedback explicit, or use --model wals",
                        named.name);
}

const KindDef& KindOf(ModelKind model) {
  for (const KindDef* kind : Kinds()) {
    if (kind->defaults.model == model) return *kind;
  }
  throw InvalidArgument("there is no kind of model with the number {}", static_cast<int>(model));
}

std::vector<const KindDef*> NamedKinds() {
  std::vector<const KindDef*> named;
  for (const KindDef* kind : Kinds()) {
    if (kind == &KindOf(kind->defaults.model)) named.push_back(kind);
  }
  return named;
}

const KindDef& OwnerOf(const Setting& setting) {
  if (Kinds().front()->Uses(setting)) return *Kinds().front();
  // A kind that has another as its part takes that one's settings besides its own, so the owner has the fewest.
  const KindDef* owner = nullptr;
  for (const KindDef* kind : Kinds()) {
    if (kind->Uses(setting) && (owner == nullptr || kind->settings.size() < owner->settings.size())) owner = kind;
  }
  if (owner == nullptr) throw InvalidArgument("no kind of model uses the setting {}", setting.name);
  return *owner;
}

const KindDef& FirstKindWith(bool KindDef::* property) {
  const auto kind = std::ranges::find_if(Kinds(), property);
  if (kind == Kinds().end()) throw InvalidArgument("no kind of model has that property");
  return **kind;
}

std::string FlagsOfKindsWith(bool KindDef::* property) {
  std::string flags;
  for (const KindDef* kind : NamedKinds()) {
    if (kind->*property) flags += fmt::format("{}--model {}", flags.empty() ? "" : " or ", kind->name);
  }
  return flags;
}

std::vector<const Setting*> AllSettings() {
  std::vector<const Setting*> all;
  for (const KindDef* kind : Kinds()) {
    for (const KindSetting& row : kind->settings) {
      if (std::ranges::find(all, row.setting) == all.end()) all.push_back(row.setting);
    }
  }
  return all;
}

}  // namespace walnut::models
