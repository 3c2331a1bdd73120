#include "serve/memory_reserve.h"

#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <ranges>
#include <span>
#include <utility>

#include "core/errors.h"
#include "core/memory.h"
#include "core/process_limits.h"

namespace walnut::serve {
namespace {

// The pieces come from malloc, so that memory which a request has freed can replace them. They are never written, so
// they take address space alone.
constexpr size_t kReservePieceBytes = 1 << 20;
std::array<std::atomic<void*>, MemoryReserve::kBytes / kReservePieceBytes> reserve_pieces;
std::atomic<bool> has_reserve = false;
thread_local bool is_work_vital = false;

// `new` tries again each time that this returns.
void GiveUpReservePiece() {
  const bool may_take_all = is_work_vital || std::current_exception() != nullptr;
  for (std::atomic<void*>& piece : std::span(reserve_pieces).first(reserve_pieces.size() / (may_take_all ? 1 : 2))) {
    if (void* memory = piece.exchange(nullptr)) return std::free(memory);
  }
  throw std::bad_alloc();
}

// The vital half is filled first.
bool RefillReserve() {
  for (auto& piece : std::views::reverse(reserve_pieces)) {
    if (piece.load() != nullptr) continue;
    void* memory = std::malloc(kReservePieceBytes);
    if (memory == nullptr) return false;
    std::free(piece.exchange(memory));  // Another thread may have filled the place meanwhile.
  }
  return true;
}

void FreeReserve() {
  for (std::atomic<void*>& piece : reserve_pieces) std::free(piece.exchange(nullptr));
}

}  // namespace

MemoryReserve::MemoryReserve() {
  if (std::isinf(AddressSpaceLimit())) return;
  if (!RefillReserve()) {
    FreeReserve();
    throw ResourceExhausted("this process may use {} of memory, which is too little to serve this model",
                            FormatBytes(MemoryLimit()));
  }
  has_reserve = true;
  std::set_new_handler(GiveUpReservePiece);
}

MemoryReserve::~MemoryReserve() {
  std::set_new_handler(earlier_handler_);
  has_reserve = false;
  FreeReserve();
}

void RequireMemoryReserve() {
  if (has_reserve && !RefillReserve()) throw ResourceExhausted("the server is short of memory");
}

VitalWork::VitalWork() : was_vital_(std::exchange(is_work_vital, true)) {}

VitalWork::~VitalWork() { is_work_vital = was_vital_; }

}  // namespace walnut::serve
