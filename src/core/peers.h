// Collective operations among processes that each hold a part of the same data. Code that takes a Peers is written
// once, and runs both in one process and in many.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace walnut {

// The base class stands for a single process, and cluster::World overrides it for an MPI job. Every peer must make the
// same calls in the same order, from one thread, and every peer gets the same result.
class Peers {
 public:
  enum class Reduction { kSum, kMin, kMax };

  Peers() = default;
  virtual ~Peers() = default;
  Peers(const Peers&) = delete;
  Peers& operator=(const Peers&) = delete;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  // Combines the arrays of all peers element by element, in place.
  virtual void Reduce(std::span<double>, Reduction) const {}
  virtual void Reduce(std::span<int64_t>, Reduction) const {}
  virtual void Reduce(std::span<uint64_t>, Reduction) const {}

  // Returns every peer's `texts`, indexed by rank.
  virtual std::vector<std::vector<std::string>> AllGather(const std::vector<std::string>& texts) const {
    return {texts};
  }

  template <typename T>
  void SumEach(std::vector<T>& values) const {
    Reduce(std::span(values), Reduction::kSum);
  }

  template <typename T>
  T Sum(T value) const {
    return Reduced(value, Reduction::kSum);
  }
  template <typename T>
  T Min(T value) const {
    return Reduced(value, Reduction::kMin);
  }
  template <typename T>
  T Max(T value) const {
    return Reduced(value, Reduction::kMax);
  }
  bool Any(bool holds) const { return Max(int64_t{holds}) != 0; }
  bool All(bool holds) const { return !Any(!holds); }

 private:
  template <typename T>
  T Reduced(T value, Reduction reduction) const {
    Reduce(std::span(&value, 1), reduction);
    return value;
  }
};

// The Peers of a process that works alone.
inline const Peers kAlone;

}  // namespace walnut
