// Writes results to standard output, and progress, warnings and errors to standard error.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "jobs/jobs.h"
#include "walnut/runtime.h"

namespace walnut::cli {

// The path that `-o -` stands for.
inline constexpr std::string_view kStandardOutput = "/dev/stdout";

struct Invocation;

class Console {
 public:
  explicit Console(bool is_silent);
  ~Console() { ClearBar(); }
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  // Writes to standard output, without buffering or escaping. If the pipe's reader has exited, as `head` does, the text
  // is dropped. Any other failure throws Io.
  void Print(std::string_view text);
  bool has_reader() const { return has_reader_; }
  bool prints_to_terminal() const { return prints_to_terminal_; }

  // These write to standard error, with control characters escaped. Warn ignores an empty sentence.
  void Note(std::string_view lines);
  void Warn(std::string_view sentence);

  // Prints the summary's text, or its JSON under --json, and then its warnings.
  void Show(const jobs::Summary& summary, const Invocation& invocation);

  // Draws a bar, if standard error is a terminal and the work has lasted long enough to need one.
  void ShowProgress(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  void ClearBar();

  bool is_silent_;
  bool prints_to_terminal_;
  bool draws_bar_;
  bool has_reader_ = !is_silent_;
  bool bar_is_drawn_ = false;
  Clock::time_point start_ = Clock::now();
};

}  // namespace walnut::cli
