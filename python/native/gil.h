// Scoped guards that release the GIL, and that take it back for an inner scope.
//
// Before 3.14, Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which aborts
// the process at the first destructor. These guards park such a thread instead, as later versions do.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace walnut::python {

class GilReleased {
 public:
  GilReleased() { Release(); }
  ~GilReleased() { Take(); }
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;

 private:
  friend class GilHeld;

  static void Release() { state_ = PyEval_SaveThread(); }

  static void Take() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) pause();
    }
  }

  static inline thread_local PyThreadState* state_ = nullptr;
};

// Holds the GIL for a scope. Use it only inside a GilReleased, on the same thread.
class GilHeld {
 public:
  GilHeld() { GilReleased::Take(); }
  ~GilHeld() { GilReleased::Release(); }
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
};

}  // namespace walnut::python
