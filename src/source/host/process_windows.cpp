#include <cstdlib>

#include "base/error.h"
#include "base/limits.h"
#include "base/path.h"
#include "source/host/start.h"
#include "source/host/streams.h"
#include "source/host/support_windows.h"

// The C runtime's own splitting of the command line, which is what calls wmain.
extern "C" int __wgetmainargs(int* count, wchar_t*** arguments, wchar_t*** variables, int expand_wildcards, int* mode);

namespace cuwhy::host {
namespace {

int status_of_failure(const Child& child) {
  constexpr int not_found_status = 127;
  constexpr int not_runnable_status = 126;
  return child.found ? not_runnable_status : not_found_status;
}

}  // namespace

Strings start_program(int /*count*/, char** /*arguments*/) {
  // No dialog for an empty drive, a missing DLL or a crash. Commands inherit this.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  // The arguments of main are in the machine's code page, which cannot hold every name.
  int count = 0;
  int mode = 0;
  wchar_t** wide = nullptr;
  wchar_t** variables = nullptr;
  if (__wgetmainargs(&count, &wide, &variables, 0, &mode) != 0) throw Error("cannot read the command line");
  Strings arguments;
  for (int index = 1; index < count; ++index) arguments.push_back(narrow(wide[index]));
  return arguments;
}

// Windows lets nobody shorten a file that is mapped.
// NOLINTNEXTLINE(performance-unnecessary-value-param): the other host keeps it
void end_on_lost_file(std::function<int(const std::string&)> /*complain*/) {}

void clear_pages_ahead() {}  // no memory is set aside here

bool is_windows() { return true; }

Variables environment() {
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  Variables variables;
  for (const wchar_t* entry = block.get(); entry && *entry; entry += std::wcslen(entry) + 1) {
    // cmd.exe keeps each drive's current folder under a name such as "=C:".
    if (const std::string text = narrow(entry); !text.starts_with('='))
      variables.emplace(before(text, "="), after(text, "="));
  }
  return variables;
}

std::string working_folder() { return path::normalize(path::from_windows(narrow(full_path(".")))); }

std::pair<int, std::string> become(const Strings& command, const Variables& variables) {
  // Windows cannot replace a process, so this one waits and ends as the command does.
  const InterruptShield shield;
  const Child child = spawn(command, variables, {}, Descendants::live_on);
  if (child.process) std::exit(child.status());
  return {status_of_failure(child), child.failure};
}

int run(const Strings& command, const Variables& variables) {
  const InterruptShield shield;
  const Child child = spawn(command, variables, {.output = GetStdHandle(STD_ERROR_HANDLE)}, Descendants::live_on);
  return child.process ? child.status() : status_of_failure(child);
}

std::optional<std::string> capture(const Strings& command, int seconds) try {
  std::string output;
  const Ending ending = watch(command, environment(), seconds, [&](Channel channel, std::string_view piece) {
    if (channel == Channel::output) output += piece;
    if (output.size() >= limits::text_file) throw Error("the output is too long");
  });
  return ending.status == 0 ? std::optional(replace_all(output, "\r\n", "\n")) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace cuwhy::host
