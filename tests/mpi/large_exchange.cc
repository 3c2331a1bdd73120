// Under mpirun -n 2: sends more elements than an int can count, and others that lie behind them.

#include <fmt/core.h>

#include "cluster/partition.h"
#include "cluster/world.h"
#include "core/errors.h"

namespace walnut::cluster {
namespace {

constexpr int64_t kMany = (int64_t{1} << 31) + 12345;
constexpr int64_t kStep = 4093;

char Mark(int64_t place) { return static_cast<char>(1 + place % 101); }

void Require(bool holds, std::string_view what) {
  if (!holds) throw DataLoss("{} went wrong", what);
}

void Check(const World& world) {
  const bool sends = world.rank() == 1;
  Buffer<char> sent(sends ? kMany + 1 : 0);
  for (int64_t place = kMany; sends && place >= 0; place -= kStep) sent[place] = Mark(place);
  const Received<char> received = world.Exchange<char>(sent, sends ? Bounds{0, kMany, kMany + 1} : Bounds{0, 0, 0});
  Require(received.bounds == Bounds{0, 0, sends ? 1 : kMany}, "the count");
  if (sends) Require(received.elements[0] == Mark(kMany), "the element behind");
  for (int64_t place = kMany - kStep; !sends && place >= 0; place -= kStep) {
    Require(received.elements[place] == Mark(place), "an element");
  }
  Require(world.BoundsOf(kMany) == Bounds{0, kMany, 2 * kMany} && world.Sum(kMany) == 2 * kMany, "the sum");
  Require(CutByWork(std::vector{3 * kMany, kMany, kMany, kMany}, 2) == Bounds{0, 1, 4}, "the division of work");
}

}  // namespace
}  // namespace walnut::cluster

int main() {
  const walnut::cluster::World world;
  try {
    world.Run([&] { walnut::cluster::Check(world); });
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
  fmt::print("all arrived\n");
}
