#pragma once

#include <csignal>
#include <utility>
#include <vector>

namespace walnut::cli {

// While it lives, Ctrl-C, SIGTERM and SIGHUP ask the work to stop, which lets it remove its temporary files. Work that
// does not notice, such as a wait for standard input, is ended a moment later, or by a second signal. A closed pipe and
// a file-size limit become errors of the write that meets them.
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
