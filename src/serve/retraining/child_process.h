// Runs a command so that it disturbs the server as little as possible.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "io/descriptor.h"

namespace walnut::serve {

// The child has a low priority for the disk, is the OOM killer's first choice, and inherits neither the server's open
// files nor its tokens. The kernel kills it when the thread that started it ends, and so does the destructor.
class ChildProcess {
 public:
  static constexpr int kMostNiceness = 19;

  struct Ending {
    std::optional<int> status;  // Empty if a signal ended the child.
    std::string description;    // Such as "was killed by signal 9".
    std::string output;
    std::string errors;
  };

  // The first word is the program's path. Throws Io if it cannot be started.
  ChildProcess(std::vector<std::string> command, int niceness);
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  // Returns nothing while the child runs. Do not call it again once it has returned an ending.
  std::optional<Ending> Poll();

 private:
  void Kill();

  // These files are in memory, so the child never waits for a reader, and no user's id is left on the disk.
  io::Descriptor output_;
  io::Descriptor errors_;
  pid_t id_ = -1;
};

}  // namespace walnut::serve
