#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/format.h"
#include "base/limits.h"
#include "source/host/streams.h"
#include "source/host/support_posix.h"

namespace cuwhy::host {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::size_t piece_size = 64 * limits::kib;
constexpr int killed_status = 128;
constexpr int poll_milliseconds = 100;

struct Pipe {
  Descriptor from;
  Descriptor into;

  Pipe() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw Error(format("cannot make a pipe: {}", std::string(std::strerror(errno))));
    from.reset(ends[0]);
    into.reset(ends[1]);
  }
};

int shell_status(int raw) { return WIFSIGNALED(raw) ? killed_status + WTERMSIG(raw) : WEXITSTATUS(raw); }

volatile std::sig_atomic_t interrupted = 0;
volatile std::sig_atomic_t watched = 0;  // as kill() takes it: negative for a process group

void pass_on(int number, siginfo_t* info, void* /*context*/) {
  interrupted = interrupted != 0 || number != SIGPIPE ? 1 : 0;
  const bool terminal_sent_it_too = info->si_code == SI_KERNEL && watched > 0;
  if (!terminal_sent_it_too) kill(watched, number);
}

/// While it lives, the signals that would end cuwhy go to the command.
class SignalRelay {
 public:
  explicit SignalRelay(pid_t target) {
    watched = target;
    struct sigaction action{};
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (std::size_t index = 0; index < numbers.size(); ++index)
      sigaction(numbers.at(index), &action, &before_.at(index));
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay() {
    for (std::size_t index = 0; index < numbers.size(); ++index)
      sigaction(numbers.at(index), &before_.at(index), nullptr);
  }

 private:
  static constexpr std::array numbers{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  std::array<struct sigaction, numbers.size()> before_{};
};

pid_t start(const Strings& command, const Variables& variables, bool detached, std::array<Pipe, 2>& streams) {
  Pipe failure;  // closed by a successful exec
  const pid_t child = fork();
  if (child == 0) {
    if (detached) {
      setpgid(0, 0);
      dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    }
    dup2(streams[0].into.number(), STDOUT_FILENO);
    dup2(streams[1].into.number(), STDERR_FILENO);
    const auto [status, reason] = become(command, variables);
    _exit(write(failure.into.number(), reason.data(), reason.size()) < 0 ? 1 : status);
  }
  if (child < 0) throw Error(format("cannot run {}: {}", command.front(), std::string(std::strerror(errno))));
  for (Pipe* each : {&failure, streams.data(), &streams[1]}) each->into.reset();
  std::string buffer(limits::kib, '\0');
  const std::string_view reason = failure.from.read(buffer).value_or("");
  if (reason.empty()) return child;
  waitpid(child, nullptr, 0);
  throw Error(format("cannot run {}: {}", command.front(), reason));
}

/// open() would wait for ever for a FIFO that nobody writes to. Gives the byte that had to be read to find out, if any.
std::string await_writer(const Descriptor& file, const std::string& path) {
  constexpr int patience_in_milliseconds = 5000;
  struct stat info{};
  pollfd waited{file.number(), POLLIN, 0};
  if (fstat(file.number(), &info) != 0 || !S_ISFIFO(info.st_mode) || poll(&waited, 1, patience_in_milliseconds) != 0)
    return "";
  std::string byte(1, '\0');
  const auto got = file.read(byte);
  if (got && got->empty()) throw Error(format("{} is a pipe that nothing writes to", path));
  return std::string(got.value_or(""));
}

}  // namespace

bool was_interrupted() { return interrupted != 0; }

void stream(const std::string& path, const std::function<void(std::string_view)>& take) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO)
                                    : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (path != "-" && file.number() >= 0) {
    if (const std::string first = await_writer(file, path); !first.empty()) take(first);
    fcntl(file.number(), F_SETFL, 0);
  }
  std::string buffer(piece_size, '\0');
  while (const auto piece = file.number() < 0 ? std::nullopt : file.read(buffer)) {
    if (piece->empty()) return;
    take(*piece);
  }
  const std::string reason = std::strerror(errno);
  throw Error(format("cannot read {}: {}", path == "-" ? "standard input" : path, reason));
}

int run(const Strings& command, const Variables& variables) {
  const pid_t child = fork();
  if (child == 0) {
    dup2(STDERR_FILENO, STDOUT_FILENO);
    _exit(become(command, variables).first);
  }
  if (child < 0) fail("run", command.front());
  const SignalRelay relay(child);
  int raw = 0;
  if (waitpid(child, &raw, 0) < 0) fail("wait for", command.front());
  return shell_status(raw);
}

Ending watch(const Strings& command, const Variables& variables, int seconds,
             const std::function<void(Channel, std::string_view)>& take) {
  std::array<Pipe, 2> streams;
  const pid_t child = start(command, variables, seconds != 0, streams);
  const SignalRelay relay(seconds != 0 ? -child : child);
  auto deadline = seconds != 0 ? Clock::now() + std::chrono::seconds(seconds) : Clock::time_point::max();
  std::string buffer(piece_size, '\0');
  std::optional<int> status;
  while (Clock::now() < deadline) {
    std::array<pollfd, 2> waited{{{streams[0].from.number(), POLLIN, 0}, {streams[1].from.number(), POLLIN, 0}}};
    const bool has_closed = waited[0].fd < 0 && waited[1].fd < 0;
    if (status && has_closed) break;
    // A command that has closed both is as a rule about to end.
    const int ready = poll(waited.data(), waited.size(), has_closed ? 1 : poll_milliseconds);
    for (std::size_t index = 0; ready > 0 && index < waited.size(); ++index) {
      if (waited.at(index).revents == 0) continue;
      const std::string_view piece = streams.at(index).from.read(buffer).value_or("");
      if (piece.empty()) {
        streams.at(index).from.reset();
      } else {
        take(index == 0 ? Channel::output : Channel::error, piece);
      }
    }
    // A daemon that the command leaves behind may hold the pipes open for ever.
    if (status && ready == 0) break;
    if (int raw = 0; !status && waitpid(child, &raw, WNOHANG) == child) {
      status = shell_status(raw);
      deadline = Clock::now() + std::chrono::seconds(10);
    }
  }
  if (status) return {*status, false};
  kill(-child, SIGKILL);  // not waited for, because a process stuck inside the driver does not die
  return {killed_status + SIGKILL, true};
}

TemporaryFolder::TemporaryFolder() {
  const std::string parent = real_path(environment()["TMPDIR"]);
  path_ = (parent.empty() ? "/tmp" : parent) + "/cuwhy-XXXXXX";
  if (mkdtemp(path_.data())) return;
  const std::string reason = std::strerror(errno);
  throw Error(format("cannot make the folder {}: {}", path_, reason));
}

TemporaryFolder::~TemporaryFolder() try {
  for (const FolderEntry& entry : list(path_).value) remove(path_ + "/" + entry.name);
  remove(path_);
} catch (const std::exception&) {
  return;  // with no descriptor or memory left, it stays
}

}  // namespace cuwhy::host
