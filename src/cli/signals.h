#pragma once

#include <csignal>
#include <utility>
#include <vector>

namespace walnut::cli {

// While this object exists, Ctrl-C, SIGTERM and SIGHUP ask the work to stop, so that it can remove its temporary files.
// If the work does not notice, as when it waits for standard input, the process ends a moment later or on a second
// signal. A closed pipe or a file-size limit makes the write fail and does not kill the process.
class Signals {
 public:
  Signals();
  ~Signals();
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;

  static bool stop_requested();
  static bool pipe_was_closed();

  // Ends the process by the signal that asked for the stop, so that a shell's loop around the command stops too.
  [[noreturn]] static void Die();

 private:
  void Handle(int number, void (*handler)(int));

  std::vector<std::pair<int, struct sigaction>> earlier_;
};

}  // namespace walnut::cli
