#include "cli/signals.h"

#include <unistd.h>

#include <atomic>

namespace walnut::cli {
namespace {

constexpr unsigned kGraceSeconds = 2;

std::atomic<int> stop_signal = 0;
std::atomic<bool> pipe_closed = false;

void OnStop(int number) {
  if (stop_signal.exchange(number) != 0) Signals::Die();
  alarm(kGraceSeconds);
}

void OnAlarm(int number) {
  if (stop_signal == 0) stop_signal = number;
  Signals::Die();
}

bool IsIgnored(int number) {
  struct sigaction action = {};
  return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

}  // namespace

Signals::Signals() {
  stop_signal = 0;
  pipe_closed = false;
  Handle(SIGINT, OnStop);
  Handle(SIGTERM, OnStop);
  if (!IsIgnored(SIGHUP)) Handle(SIGHUP, OnStop);  // As it is under nohup.
  Handle(SIGALRM, OnAlarm);
  Handle(SIGPIPE, [](int) { pipe_closed = true; });
  Handle(SIGXFSZ, SIG_IGN);
}

Signals::~Signals() {
  if (stop_requested()) alarm(0);
  for (const auto& [number, action] : earlier_) sigaction(number, &action, nullptr);
}

void Signals::Handle(int number, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;  // Die raises the signal from inside its handler.
  sigaction(number, &action, &earlier_.emplace_back(number, action).second);
}

bool Signals::stop_requested() { return stop_signal != 0; }

bool Signals::pipe_was_closed() { return pipe_closed; }

void Signals::Die() {
  const int number = stop_signal;
  signal(number, SIG_DFL);
  raise(number);
  _exit(128 + number);  // The first process of a container outlives its own signals.
}

}  // namespace walnut::cli
