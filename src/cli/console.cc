#include "cli/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "cli/command.h"
#include "cli/signals.h"
#include "core/errors.h"
#include "jobs/cells.h"

namespace walnut::cli {
namespace {

constexpr std::string_view kEraseRest = "\x1b[K";

// Returns zero, or the errno.
int WriteAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Whoever shares the pipe has made it non-blocking.
      pollfd ready = {.fd = descriptor, .events = POLLOUT};
      poll(&ready, 1, -1);
    } else if (errno != EINTR || Signals::stop_requested()) {
      return errno;
    }
  }
  return 0;
}

bool CanDrawBar() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int TerminalWidth() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Console::Console(bool is_silent)
    : is_silent_(is_silent), prints_to_terminal_(isatty(STDOUT_FILENO) != 0), draws_bar_(!is_silent && CanDrawBar()) {}

void Console::Print(std::string_view text) {
  if (prints_to_terminal_) ClearBar();
  const int error = has_reader_ ? WriteAll(STDOUT_FILENO, text) : 0;
  if (error == EPIPE) {
    has_reader_ = false;
  } else if (error != 0) {
    throw IoError("cannot write to standard output: {}", std::generic_category().message(error));
  }
}

void Console::Note(std::string_view lines) {
  if (is_silent_) return;
  ClearBar();
  WriteAll(STDERR_FILENO, jobs::PrintableLines(lines));  // There is nowhere to report a failure.
}

void Console::Warn(std::string_view sentence) {
  if (!sentence.empty()) Note(fmt::format("warning: {}\n", sentence));
}

void Console::Show(const jobs::Summary& summary, const Invocation& invocation) {
  ClearBar();
  const std::string text = invocation.Has(kJsonFlag.name) ? summary.json + "\n" : summary.text;
  if (invocation.options.output == kStandardOutput) {
    Note(text);
  } else {
    Print(text);
  }
  for (const std::string& warning : summary.warnings) Warn(warning);
}

void Console::ShowProgress(const Progress& progress) {
  constexpr double kQuietSeconds = 0.3;
  constexpr int kBarWidth = 30;
  const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
  if (!draws_bar_ || seconds < kQuietSeconds) return;
  std::string line = fmt::format("{:13}", progress.stage);
  if (progress.total > 0) {
    const double share = std::clamp(static_cast<double>(progress.done) / static_cast<double>(progress.total), 0.0, 1.0);
    line += fmt::format("[{:{}}] {:3.0f}%  ", std::string(static_cast<size_t>(share * kBarWidth), '#'), kBarWidth,
                        100 * share);
  }
  line += fmt::format("{:.0f} s", seconds);
  // A line that wrapped could not be drawn over.
  WriteAll(STDERR_FILENO, fmt::format("\r{}{}", line.substr(0, TerminalWidth() - 1), kEraseRest));
  bar_is_drawn_ = true;
}

void Console::ClearBar() {
  if (std::exchange(bar_is_drawn_, false)) WriteAll(STDERR_FILENO, fmt::format("\r{}", kEraseRest));
}

}  // namespace walnut::cli
