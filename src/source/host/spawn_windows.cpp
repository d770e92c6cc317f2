#include <array>

#include "base/format.h"
#include "base/path.h"
#include "source/host/support_windows.h"

namespace cuwhy::host {
namespace {

constexpr std::string_view percent_variable = "CUWHY_PERCENT";

/// Ordered as Windows wants an environment, and with one entry for Path and PATH.
struct CaseBlind {
  bool operator()(const std::wstring& left, const std::wstring& right) const {
    return CompareStringOrdinal(left.c_str(), -1, right.c_str(), -1, TRUE) == CSTR_LESS_THAN;
  }
};
using Environment = std::map<std::wstring, std::string, CaseBlind>;

std::wstring block_of(const Environment& variables) {
  std::wstring block;
  for (const auto& [name, value] : variables) block += name + L'=' + widen(value) + L'\0';
  return block + L'\0';
}

std::string extension_of(const std::string& file) {
  const std::size_t dot = file.rfind('.');
  return dot == std::string::npos ? "" : lower(file.substr(dot));
}

bool is_batch_file(const std::string& file) { return has(Strings{".bat", ".cmd"}, extension_of(file)); }

/// The file that `name` starts. As in PowerShell, the current folder is searched only if PATH names it.
std::string find_program(const std::string& name, const Environment& variables) {
  const auto value_of = [&](const wchar_t* key) { return variables.contains(key) ? variables.at(key) : ""; };
  const Strings runnable{".com", ".exe", ".bat", ".cmd"};
  Strings extensions = words(lower(value_of(L"PATHEXT")), ";");
  std::erase_if(extensions, [&](const std::string& each) { return !has(runnable, each); });
  if (extensions.empty()) extensions = runnable;
  if (has(runnable, extension_of(name))) extensions = {""};

  const bool has_folder = name.find_first_of("/\\:") != std::string::npos;
  for (const std::string& folder : has_folder ? Strings{""} : words(replace_all(value_of(L"PATH"), "\"", ""), ";")) {
    for (const std::string& extension : extensions) {
      const std::string file = path::join(folder, name + extension);
      if (const auto info = status(file); info && info.value.kind != FileKind::folder) return narrow(full_path(file));
    }
  }
  return "";
}

/// In quotes. A backslash is doubled only where a quote follows it.
std::string in_quotes(std::string_view argument, std::string_view quote_inside) {
  std::string quoted = "\"";
  std::size_t backslashes = 0;
  for (const char letter : argument) {
    letter == '"' ? quoted.append(backslashes, '\\').append(quote_inside) : quoted += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return quoted.append(backslashes, '\\') + '"';
}

/// The line that the C runtime splits into `command` again.
std::string program_line(const Strings& command) {
  Strings pieces;
  for (const std::string& argument : command) {
    const bool is_plain = !argument.empty() && argument.find_first_of(" \t\n\v\"") == std::string::npos;
    pieces.push_back(is_plain ? argument : in_quotes(argument, R"(\")"));
  }
  return join(pieces, " ");
}

/// For cmd.exe, which obeys & | < > ^ outside quotes, and knows no backslash before a quote. Nothing escapes % there,
/// but what a variable expands to is not expanded again.
std::string batch_line(const Strings& command) {
  const auto is_harmless = [](char letter) { return is_word_letter(letter) || contains("-./:\\+@", {&letter, 1}); };
  Strings pieces;
  for (const std::string& argument : command) {
    const bool is_plain = !argument.empty() && std::ranges::all_of(argument, is_harmless);
    pieces.push_back(is_plain ? argument : in_quotes(argument, R"("")"));
  }
  return format(R"(cmd.exe /d /e:on /v:off /s /c "{}")",
                replace_all(join(pieces, " "), "%", format("%{}%", percent_variable)));
}

/// A copy that the next command inherits. cuwhy's other handles are never inherited.
Handle for_child(HANDLE given, DWORD own) {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), given ? given : GetStdHandle(own), GetCurrentProcess(), &copy, 0, TRUE,
                  DUPLICATE_SAME_ACCESS);
  return Handle(copy);
}

Handle job_for(const Handle& process, Descendants descendants) {
  Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION rules{};
  rules.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
      (descendants == Descendants::live_on ? JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK : 0);
  SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &rules, sizeof(rules));
  AssignProcessToJobObject(job.get(), process.get());
  return job;
}

Child not_found(const std::string& name, Environment variables) {
  variables[L"PATH"] = ".";
  const bool is_here = !find_program(name, variables).empty();
  return {.found = false,
          .failure = is_here ? format("it is not on PATH; for the one in this folder, write .\\{}", name)
                             : "there is no such program"};
}

}  // namespace

int Child::status() const {
  DWORD code = 0;
  WaitForSingleObject(process.get(), INFINITE);
  GetExitCodeProcess(process.get(), &code);
  return static_cast<int>(code);
}

Child spawn(const Strings& command, const Variables& variables, const ChildStreams& streams, Descendants descendants) {
  Environment settings;
  for (const auto& [name, value] : variables) settings.emplace(widen(name), value);
  const std::string file = find_program(command.at(0), settings);
  if (file.empty()) return not_found(command.front(), settings);
  // Python finds its environment from the name that it is started under.
  Strings arguments = command;
  arguments.front() = file;

  std::wstring program = file.size() < MAX_PATH ? widen(file) : extended_path(file);
  std::wstring line = widen(program_line(arguments));
  if (is_batch_file(file)) {
    if (line.find_first_of(L"\r\n") != std::wstring::npos)
      return {.failure = "a batch file cannot take an argument with a line break"};
    program = filled_text(GetSystemDirectoryW) + L"\\cmd.exe";
    if (contains(narrow(line), "%")) settings[widen(percent_variable)] = "%";
    line = widen(batch_line(arguments));
  }

  const std::array handles{for_child(streams.input, STD_INPUT_HANDLE), for_child(streams.output, STD_OUTPUT_HANDLE),
                           for_child(streams.error, STD_ERROR_HANDLE)};
  STARTUPINFOW startup{.cb = sizeof(startup),
                       .dwFlags = STARTF_USESTDHANDLES,
                       .hStdInput = handles[0].get(),
                       .hStdOutput = handles[1].get(),
                       .hStdError = handles[2].get()};
  PROCESS_INFORMATION started{};
  std::wstring block = block_of(settings);
  // Suspended, so that it is in the job before it can start others.
  if (!CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE,
                      CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED, block.data(), nullptr, &startup, &started))
    return {.failure = error_text()};
  const Handle thread(started.hThread);
  Child child{Handle(started.hProcess)};
  child.job = job_for(child.process, descendants);
  ResumeThread(thread.get());
  return child;
}

}  // namespace cuwhy::host
