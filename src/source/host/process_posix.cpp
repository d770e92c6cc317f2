#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstring>
#include <system_error>
#include <thread>

#include "base/limits.h"
#include "source/host/host.h"
#include "source/host/start.h"

namespace cuwhy::host {
namespace {

constexpr int not_found_status = 127;
constexpr int not_runnable_status = 126;

std::vector<char*> pointers(Strings& texts) {
  std::vector<char*> list;
  for (std::string& text : texts) list.push_back(text.data());
  list.push_back(nullptr);
  return list;
}

using Deadline = std::chrono::steady_clock::time_point;

/// Whether it succeeded; nothing if the time runs out first. A tool can close its output and still hang.
std::optional<bool> outcome_of(pid_t child, Deadline deadline) {
  for (std::chrono::microseconds pause(50); Deadline::clock::now() < deadline; pause += pause / 4) {
    int status = 0;
    if (const pid_t ended = waitpid(child, &status, WNOHANG); ended != 0) return ended == child && status == 0;
    std::this_thread::sleep_for(pause);
  }
  return std::nullopt;
}

/// False if the time runs out first.
bool read_until_closed(int descriptor, Deadline deadline, std::string& output) {
  std::array<char, 4096> buffer{};
  while (output.size() < limits::mib) {
    const auto left = std::chrono::duration_cast<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
    pollfd waited{descriptor, POLLIN, 0};
    if (left <= 0 || poll(&waited, 1, static_cast<int>(left)) <= 0) return false;
    const ssize_t got = ::read(descriptor, buffer.data(), buffer.size());
    if (got <= 0) return true;
    output.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return false;
}

bool threads_have_own_processors = false;

/// Threads only read files beside the main one.
void set_up_threads() {
#ifdef M_ARENA_MAX
  // With an arena and a usual stack, each would take 72 MiB of a tight ulimit.
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t usual;
  pthread_attr_init(&usual);
  pthread_attr_setstacksize(&usual, 256 * limits::kib);
  // Some schedulers leave a new thread on its parent's processor for longer than a whole run takes. A filter of
  // system calls, such as a hardened service's, may kill for asking.
  cpu_set_t others;
  if (prctl(PR_GET_SECCOMP) == 0 && sched_getaffinity(0, sizeof others, &others) == 0 && CPU_COUNT(&others) > 1) {
    threads_have_own_processors = true;
    CPU_CLR(sched_getcpu(), &others);
    pthread_attr_setaffinity_np(&usual, sizeof others, &others);
  }
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
#endif
}

}  // namespace

Strings start_program(int count, char** arguments) {
  set_up_threads();
  return {arguments + std::min(count, 1), arguments + count};
}

void clear_pages_ahead() try {
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which Linux before 5.14 refuses
  if (!threads_have_own_processors || memory_soon_needed.front().empty()) return;
  std::thread([] {
    for (const std::span<char> page : memory_soon_needed) madvise(page.data(), page.size(), populate_write);
  }).detach();
} catch (const std::system_error&) {
  return;  // under a limit on threads, they are cleared when they are reached
}

bool is_windows() { return false; }

Variables environment() {
  Variables variables;
  for (char** entry = environ; *entry; ++entry) variables.emplace(before(*entry, "="), after(*entry, "="));
  return variables;
}

std::string working_folder() {
  std::array<char, PATH_MAX> buffer{};
  return getcwd(buffer.data(), buffer.size()) ? buffer.data() : "/";
}

std::pair<int, std::string> become(const Strings& command, const Variables& variables) {
  Strings arguments = command;
  Strings settings;
  for (const auto& [name, value] : variables) settings.push_back(join({name, value}, "="));
  std::vector<char*> setting_pointers = pointers(settings);
  char** const own = environ;
  environ = setting_pointers.data();  // so that the new PATH is the one searched
  execvp(arguments.at(0).c_str(), pointers(arguments).data());
  environ = own;
  return {errno == ENOENT ? not_found_status : not_runnable_status, std::strerror(errno)};
}

std::optional<std::string> capture(const Strings& command, int seconds) {
  static Strings stuck;  // rpm is asked once for each file, and would hang each time
  if (has(stuck, command.at(0))) return std::nullopt;
  const Deadline deadline = Deadline::clock::now() + std::chrono::seconds(seconds);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const pid_t child = fork();
  if (child == 0) {
    setpgid(0, 0);
    dup2(ends[1], STDOUT_FILENO);
    std::array<int, 2> unused{};  // a pipe whose other end the child itself holds reads as silence
    if (pipe2(unused.data(), O_NONBLOCK) == 0) {
      dup2(unused[0], STDIN_FILENO);
      dup2(unused[1], STDERR_FILENO);
    }
    Variables variables = environment();
    variables["LC_ALL"] = "C";
    _exit(become(command, variables).first);
  }
  close(ends[1]);
  std::string output;
  const bool finished = child > 0 && read_until_closed(ends[0], deadline, output);
  close(ends[0]);
  if (const auto succeeded = finished ? outcome_of(child, deadline) : std::nullopt)
    return *succeeded ? std::optional(output) : std::nullopt;
  stuck.push_back(command.at(0));
  // A tool stuck inside the driver cannot be killed, so it is not waited for.
  if (child > 0) kill(-child, SIGKILL);
  return std::nullopt;
}

bool is_terminal(Channel channel) { return isatty(static_cast<int>(channel)) == 1; }

int terminal_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

std::string read_line() {
  std::string line;
  for (char letter = 0; ::read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) line += letter;
  return line;
}

}  // namespace cuwhy::host
