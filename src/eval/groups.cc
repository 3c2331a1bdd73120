#include "eval/groups.h"

#include <algorithm>

#include "models/popularity.h"

namespace walnut::eval {
namespace {

// `members[n]` is how many have n training pairs.
std::vector<Group> Quartiles(const std::vector<int64_t>& members) {
  int64_t known = -members[0];
  for (const int64_t count : members) known += count;
  std::vector<Group> groups;
  if (members[0] > 0) groups.push_back({.size = members[0]});
  int64_t placed = 0;
  int64_t current = -1;
  for (int64_t pairs = 1; pairs < std::ssize(members); ++pairs) {
    if (members[pairs] == 0) continue;
    const int64_t quartile = 4 * (placed + members[pairs] / 2) / known;
    if (quartile != current) groups.push_back({.least = pairs});
    current = quartile;
    groups.back().most = pairs;
    groups.back().size += members[pairs];
    placed += members[pairs];
  }
  return groups;
}

void AddMember(std::vector<int64_t>& members, int64_t pairs) {
  if (pairs >= std::ssize(members)) members.resize(pairs + 1);
  ++members[pairs];
}

size_t Find(const std::vector<Group>& groups, int64_t pairs) {
  return std::ranges::lower_bound(groups, pairs, {}, &Group::most) - groups.begin();
}

}  // namespace

Groups::Groups(const TestSet& test) : test_(test), popularity_(models::Popularity(test.training())) {
  std::vector<int64_t> members(1);
  for (int64_t user = 0; user < test.size(); ++user) AddMember(members, std::ssize(test.Learnt(user)));
  users_ = Quartiles(members);
  members.assign(1, 0);
  for (const int32_t item : test.all_wanted()) AddMember(members, Popularity(item));
  items_ = Quartiles(members);
}

size_t Groups::OfUser(int64_t user) const { return Find(users_, std::ssize(test_.Learnt(user))); }
size_t Groups::OfItem(int32_t item) const { return Find(items_, Popularity(item)); }

}  // namespace walnut::eval
