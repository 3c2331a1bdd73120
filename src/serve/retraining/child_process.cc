#include "serve/retraining/child_process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <string_view>
#include <utility>

#include "core/errors.h"

namespace walnut::serve {
namespace {

// All that the child needs until its exec. It shares the server's memory till then, and so must not allocate.
struct Launch {
  std::vector<char*> arguments;
  std::vector<char*> environment;
  int output = -1;
  int errors = -1;
  int niceness = 0;
  pid_t parent = 0;
  int failure = 0;  // The errno of an exec that failed.
};

std::vector<char*> EnvironmentWithoutTokens() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("WALNUT_READ_TOKEN=") && !text.starts_with("WALNUT_WRITE_TOKEN=")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

void CloseFilesFrom(int first) {
#ifdef SYS_close_range
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
  for (int64_t number = first, end = sysconf(_SC_OPEN_MAX); number < end; ++number) close(static_cast<int>(number));
}

// The disk's idle class is avoided, since the journal's sync may have to wait for the child's writes. So is
// SCHED_IDLE: Linux then wakes other services, such as a proxy, on the child's core, where they wait out its time
// slice.
void LowerOwnPriority(int niceness) {
  constexpr int kOfProcess = 1;
  constexpr int kLowestBestEffort = (2 << 13) | 7;
  syscall(SYS_ioprio_set, kOfProcess, 0, kLowestBestEffort);
  setpriority(PRIO_PROCESS, 0, niceness);
}

int BecomeCommand(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != launch.parent) return 1;
  setpgid(0, 0);  // Ctrl-C is for the server, which then ends the child.
  dup2(launch.output, STDOUT_FILENO);
  dup2(launch.errors, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  CloseFilesFrom(STDERR_FILENO + 1);
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  LowerOwnPriority(launch.niceness);
  execve(launch.arguments[0], launch.arguments.data(), launch.environment.data());
  launch.failure = errno;
  return 1;
}

// A fork would stop every thread while it copies the server's page tables. posix_spawn avoids that by this same clone,
// but cannot tie the child's life to its parent's.
pid_t StartChild(Launch& launch) {
  std::vector<char> stack(size_t{256} << 10);
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);  // The server's handlers must not run in the child.
  const pid_t id = clone(BecomeCommand, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  if (id < 0) launch.failure = errno;
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  return id;
}

io::Descriptor FileInMemory() {
  io::Descriptor file(memfd_create("walnut-child", MFD_CLOEXEC));
  if (!file.is_open()) throw IoError("cannot start a process: {}", io::SystemMessage());
  return file;
}

std::string TextIn(const io::Descriptor& file) {
  constexpr off_t kMostBytes = 4 << 20;
  std::string text(std::clamp<off_t>(lseek(file.get(), 0, SEEK_END), 0, kMostBytes), '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> command, int niceness)
    : output_(FileInMemory()), errors_(FileInMemory()) {
  Launch launch = {.environment = EnvironmentWithoutTokens(),
                   .output = output_.get(),
                   .errors = errors_.get(),
                   .niceness = niceness,
                   .parent = getpid()};
  for (std::string& word : command) launch.arguments.push_back(word.data());
  launch.arguments.push_back(nullptr);
  signal(SIGCHLD, SIG_DFL);  // If the server was started with it ignored, the child's status would be lost.
  id_ = StartChild(launch);
  if (launch.failure != 0) {
    Kill();
    throw IoError("cannot start {}: {}", command[0], io::SystemMessage(launch.failure));
  }
  std::ofstream(fmt::format("/proc/{}/oom_score_adj", id_)) << 1000;
}

ChildProcess::~ChildProcess() { Kill(); }

void ChildProcess::Kill() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
  id_ = -1;
}

std::optional<ChildProcess::Ending> ChildProcess::Poll() {
  int status = 0;
  const pid_t ended = waitpid(id_, &status, WNOHANG);
  if (ended == 0) return std::nullopt;
  id_ = -1;
  if (ended < 0) throw IoError("cannot learn how a process ended: {}", io::SystemMessage());
  Ending ending = {.output = TextIn(output_), .errors = TextIn(errors_)};
  if (WIFEXITED(status)) {
    ending.status = WEXITSTATUS(status);
    ending.description = fmt::format("exited with status {}", WEXITSTATUS(status));
  } else {
    ending.description = fmt::format("was killed by signal {}{}", WTERMSIG(status),
                                     WTERMSIG(status) == SIGKILL ? ", perhaps for want of memory" : "");
  }
  return ending;
}

}  // namespace walnut::serve
