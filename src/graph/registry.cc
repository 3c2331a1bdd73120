#include <algorithm>
#include <cctype>
#include <deque>
#include <mutex>

#include "graph/builtin_ops.h"
#include "graph/schema.h"

namespace walnut {
namespace {

// What is left of a name when case and punctuation do not count.
std::string Folded(std::string_view name) {
  std::string folded;
  for (const unsigned char letter : name) {
    if (std::isalnum(letter) != 0) folded += static_cast<char>(std::tolower(letter));
  }
  return folded;
}

class Registry {
 public:
  static Registry& Get() {
    static auto* const registry = new Registry();  // Never destroyed: a static Operator may outlive it otherwise.
    return *registry;
  }

  const OpDef& Add(OpDef def) {
    const std::scoped_lock lock(mutex_);
    try {
      if (by_name_.contains(def.name)) throw InvalidArgument("the name is taken");
      graph::CheckDefinition(def);
    } catch (const Error& error) {
      throw InvalidArgument("cannot register the operator {}: {}", Quoted(def.name), error.what());
    }
    const OpDef& added = defs_.emplace_back(std::move(def));
    by_name_.emplace(added.name, &added);
    return added;
  }

  const OpDef& Find(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = by_name_.find(name); found != by_name_.end()) return *found->second;
    throw NotFound("there is no operator {}; {}", Quoted(name), Suggestion(name));
  }

  std::vector<const OpDef*> All() {
    const std::scoped_lock lock(mutex_);
    std::vector<const OpDef*> all;
    all.reserve(defs_.size());
    for (const OpDef& def : defs_) all.push_back(&def);
    return all;
  }

 private:
  Registry() {
    for (OpDef& def : graph::BuiltinOps()) Add(std::move(def));
  }

  std::string Suggestion(std::string_view name) const {
    const std::string wanted = Folded(name);
    for (const auto& [known, def] : by_name_) {
      if (!wanted.empty() && Folded(known).starts_with(wanted)) return fmt::format("did you mean {}?", known);
    }
    return "`walnut ops` lists them";
  }

  std::mutex mutex_;
  std::deque<OpDef> defs_;
  std::map<std::string_view, const OpDef*> by_name_;
};

}  // namespace

const OpDef& RegisterOp(OpDef def) { return Registry::Get().Add(std::move(def)); }

const OpDef& FindOp(std::string_view name) { return Registry::Get().Find(name); }

std::vector<const OpDef*> AllOps() { return Registry::Get().All(); }

}  // namespace walnut
