#include "app/requests.h"
#include "app/stack_requests.h"
#include "base/format.h"
#include "cli/input.h"
#include "cli/output.h"
#include "report/commands/project_file.h"

namespace cuwhy {
namespace {

Policy stated_policy(const Options& options) {
  if (options.given("--strict") && options.given("--no-strict")) throw Error("give --strict or --no-strict, not both");
  Policy policy;
  if (options.given("--ignore")) policy.ignored = codes_named(options.values("--ignore"));
  if (options.given("--strict") || options.given("--no-strict")) policy.is_strict = options.given("--strict");
  return policy;
}

Report check_files(Options options) {
  const Strings files = options.values("TARGET");
  if (const std::string* other = find_where(files, std::not_fn(is_project_file)))
    throw Error(format("{} is not a project's file, so it cannot be checked along with them", *other));
  if (files.size() > 1 && Page(options.style()).is_document())
    throw Error(format("--format {} takes one file at a time", options.value("--format")));
  const FileOptions of_file{stated_python(options), options.values("--extra"), options.given("--resolve")};
  const Policy policy = stated_policy(options);
  std::vector<Report> reports;
  Strings complaints;
  for (const std::string& file : files) {
    options.set("TARGET", {file});
    try {
      reports.push_back(answer(FileRequest{input_request(options), of_file, policy}, options.style()));
    } catch (const Error& fault) {
      // One file that cannot be read must not hide the faults of the others.
      reports.push_back({"It could not be judged.\n", Value::Map{}, 2});
      add_once(complaints, fault.what());
    }
  }
  const auto is_unjudged = [](const Report& each) { return each.status == 2; };
  if (complaints.size() == 1 && std::ranges::all_of(reports, is_unjudged)) throw Error(complaints.front());
  for (const std::string& complaint : complaints) print_complaint(complaint, options.output_format());
  Report all = files.size() == 1 ? reports.front() : several_files_report(files, reports, options.style());
  if (!complaints.empty()) all.data.set("error", join(complaints, "; "));
  return all;
}

Report check(const Options& options) {
  if (std::ranges::any_of(options.values("TARGET"), is_project_file) && !options.given("--probe"))
    return check_files(options);
  CheckRequest request{.input = input_request(options), .policy = stated_policy(options)};
  for (const std::string name : {"--python-version", "--extra", "--resolve"}) {
    if (options.given(name)) throw Error(format("{} goes with a project's file, such as requirements.txt", name));
  }
  if (options.given("--probe")) {
    require_this_machine(options, "--probe");
    request.probe_seconds = probe_seconds(options);
  } else if (options.given("--timeout")) {
    throw Error("--timeout goes with --probe");
  }
  return answer(request, options.style());
}

}  // namespace

Command check_command() {
  return {"check",
          "Will the GPU stack work here, and if not, why?\nOnly --probe runs anything of the environment.",
          {target_parameter(),
           {"--shell", "SHELL", "On Windows, write fixes for powershell or cmd", {"powershell", "cmd"}},
           {"--ignore", "CODE", "Leave out the findings with this code", {}, Parameter::Count::many},
           {"--strict", "", "Fail on warnings too"},
           {"--no-strict", "", "Let warnings pass, whatever pyproject.toml says"},
           {"--probe", "", "Also import each package, and compute on the GPU"},
           {"--timeout", "SECONDS", "The limit for each probe (120)"},
           python_version_parameter(),
           {"--extra", "NAME", "With a project's file: judge this extra, group or environment"},
           {"--resolve", "", "With a project's file: ask uv or micromamba, which use the network"}},
          check};
}

}  // namespace cuwhy
