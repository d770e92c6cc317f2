#include "app/stack_requests.h"

#include "app/project_settings.h"
#include "base/format.h"
#include "base/path.h"
#include "catalog/cuda.h"
#include "catalog/embedded.h"
#include "diagnose/overview.h"
#include "repair/installers/installers.h"
#include "report/commands/pick.h"
#include "report/commands/project_file.h"

namespace cuwhy {
namespace {

Input machine_alone(InputRequest request) {
  request.target.reset();
  return open_input(request);
}

[[noreturn]] void fail_for_unknown(const std::string& name) {
  Strings known;
  for (const Value& row : catalog::table("catalog")["distribution"].items()) {
    if (is_described(row["name"].text())) add_once(known, canonical_name(row["name"].text()));
  }
  const std::string guess = closest(name, known);
  throw Error(guess.empty() ? format("the catalog has no releases of {}; it has those of {}", name, listed(known, 20))
                            : format("the catalog has no releases of {}; did you mean {}?", name, guess));
}

/// An extension's host is chosen with it, and just before it.
void add_asked(const Requirement& requirement, ChoiceRequest& choice) {
  Listed asked = Listed::of(requirement);
  const Strings names = cataloged_names(asked.name);
  if (names.size() == 1) asked.name = names.front();
  const auto is_for = [](const std::string& name) { return [&name](const Listed& each) { return each.name == name; }; };
  if (Listed* earlier = find_where(choice.asked, is_for(asked.name))) {
    if (!overlap(earlier->wanted, asked.wanted))
      throw Error(format("{} contradicts {}", asked.text(), earlier->text()));
    Listing both{.packages = {*earlier}};
    both.add(asked);
    *earlier = both.packages.front();
    return;
  }
  const std::string& host = description_of(canonical_name(asked.name)).host;
  if (!host.empty() && std::ranges::none_of(choice.asked, is_for(host))) choice.asked.push_back({.name = host});
  choice.asked.push_back(std::move(asked));
}

/// What has a ready-built wheel only outside PyPI, or none, is built by the installer.
bool needs_source_build(const std::string& name, bool keeps_to_pypi) {
  const std::vector<catalog::Wheel>& wheels = catalog::wheels_of(name);
  return keeps_to_pypi && !wheels.empty() && !wheels.front()["address"].text().empty();
}

ChoiceRequest choice_request(const PickRequest& request, PickAnswer& answer) {
  ChoiceRequest choice{.keeps_to_pypi = request.keeps_to_pypi};
  for (const std::string& text : request.packages) {
    const std::optional<Requirement> requirement = Requirement::parse(text);
    if (!requirement || !requirement->url.empty())
      throw Error(format("{} is no package; write it like torch or 'torch<2.9'", before(text, "://")));
    const std::string& name = requirement->name;
    const Description& description = description_of(canonical_name(name));
    const bool is_front = has(catalog::table("stacks")["fronts"].texts(), name);
    if (!cataloged_names(name).empty() && is_described(name) && !is_front &&
        !needs_source_build(name, request.keeps_to_pypi)) {
      add_asked(*requirement, choice);
      continue;
    }
    if (is_front || !cataloged_names(description.host).empty())
      add_asked({is_front ? description.name : description.host}, choice);
    answer.unjudged.push_back(Listed::of(*requirement).text());
    // Of NumPy and its kind the installer takes the newest that all allow, but the range may rule a release out.
    if (!is_described(name)) choice.fixed.add(Listed::of(*requirement));
    if (!is_described(name) && !cataloged_names(name).empty()) continue;
    answer.remarks.push_back(
        description.builds.from_source.kind() == Value::Kind::null
            ? format("The catalog does not have {}, so it is not judged, and may move the others.", requirement->name)
            : format("{} will be built from its source, which needs nvcc and is not judged. {}", requirement->name,
                     description.messages.other_host));
  }
  if (choice.asked.empty()) fail_for_unknown(Requirement::parse(request.packages.front()).value_or(Requirement{}).name);
  return choice;
}

/// One command for the makers' index, and then one for PyPI, which leaves those builds alone.
Strings commands_for(const PickAnswer& answer, const Machine& machine) {
  const Python* python = machine.python();
  const bool is_for_it = python && python->has_activation() && python->version.first(2) == answer.setting.python;
  std::map<std::string, WheelChange, std::greater<>> by_index;
  for (const Listed& pin : answer.choice.pins)
    by_index[index_of(pin)].install.push_back(
        {requirement_of(pin, *answer.choice.stack), WheelOrder::How::resolved, index_of(pin)});
  for (const std::string& each : answer.unjudged) by_index[""].install.push_back({each, WheelOrder::How::resolved});
  Strings commands;
  for (const auto& [index, change] : by_index) {
    Strings plain{"pip", "install"};
    for (const WheelOrder& order : change.install) plain.push_back(order.requirement);
    if (!index.empty()) append(plain, {"--index-url", index});
    append(commands,
           is_for_it ? wheel_action(machine, change).commands : Strings{command_line(plain, machine.shell())});
  }
  return commands;
}

/// What else would let something fit. A new driver comes last.
std::string way_out(const PickRequest& request, const Machine& machine, const Setting& setting,
                    const ChoiceRequest& choice) {
  if (choice.keeps_to_pypi && choose(machine, setting, {choice.asked, choice.fixed}).stack)
    return "A build from its makers' own index would do: leave out --index pypi.";
  constexpr int newest_minor = 14;
  constexpr int oldest_minor = 9;
  for (int minor = newest_minor; minor >= oldest_minor; --minor) {
    Setting other = setting;
    other.python = {3, minor};
    if (other.python != setting.python && choose(machine, other, choice).stack)
      return format("With Python {} something would fit.", other.python);
  }
  const Version present = machine.hardware().module_version;
  for (const catalog::CudaRelease& release : catalog::cuda_releases()) {
    const auto ends_earlier = [&](const Gpu& gpu) {
      const catalog::GpuFamily* family = catalog::gpu_family(gpu.capability);
      return family && family->last_driver && family->last_driver.major() < release.driver.major();
    };
    if (!present || release.driver <= present || std::ranges::any_of(machine.hardware().gpus, ends_earlier)) continue;
    InputRequest newer = request.input;
    newer.driver = release.driver.text();
    if (choose(*machine_alone(newer).machine, setting, choice).stack)
      return format("With driver {} or newer something would fit.", release.driver);
  }
  return "";
}

/// Where there is no GPU, the choice is for the hardware that the project states.
PickRequest with_projects_hardware(PickRequest request, Strings& remarks) {
  if (request.input.gpu) return request;
  const Input input = machine_alone(request.input);
  const Files& files = input.machine->files();
  if (!files.context().live || !read_hardware(files, input.machine->system(), {}).gpus.empty()) return request;
  const ProjectSettings settings = ProjectSettings::around(files, files.context().working_folder);
  Strings taken;
  settings.complete(request.input, taken);
  if (!request.input.python) settings.complete(request.python, taken);
  append(remarks, settings.remarks_on(taken));
  return request;
}

}  // namespace

Report answer(const FileRequest& request, const Style& style) {
  const std::string file = request.input.target.value_or("");
  const Input input = machine_alone(request.input);
  const Files& inspected = input.machine->files();
  // As a package file is, it is the inspected machine's if that has it, and else this computer's.
  const bool is_inspected =
      inspected.context().live || (!request.options.resolves && inspected.is_recorded(file) && inspected.exists(file));
  const Input here = is_inspected ? Input{} : open_input({});
  const Files& files = is_inspected ? inspected : here.machine->files();

  const ProjectSettings settings = ProjectSettings::around(files, path::parent(files.absolute(file)));
  FileRequest whole = request;
  Strings taken;
  // To name another machine is to state its hardware and its Python.
  if (inspected.context().live) {
    settings.complete(whole.input, taken);
    settings.complete(whole.options.python, taken);
  }
  const Input stated = taken.empty() ? Input{} : machine_alone(whole.input);
  const Machine& machine = stated.machine ? *stated.machine : *input.machine;
  settings.complete(whole.policy, taken);
  whole.options.unfixed = whole.policy.ignored.value_or(std::vector<Code>{});

  FileVerdict verdict = judge_file(files, file, machine, whole.options);
  append(verdict.remarks, settings.remarks_on(taken));
  const Findings ignored = set_aside(verdict.findings, whole.policy, verdict.remarks);
  return under_policy(project_file_report(verdict, machine, style), whole.policy, verdict.findings, ignored);
}

Report answer(const PickRequest& given, const Style& style) {
  Strings remarks;
  const PickRequest request = with_projects_hardware(given, remarks);
  const Input input = machine_alone(request.input);
  const Machine& machine = *input.machine;
  PickAnswer answer{.setting = Setting::of(machine, request.python), .hardware = hardware_text(machine)};
  answer.remarks = remarks;
  if (!answer.setting.python) throw Error("there is no Python on PATH; name one with --python or --python-version");
  if (machine.system().is_jetson && !machine.assumed().any())
    throw Error(
        "the catalog has no builds for a Jetson; install a package, and cuwhy fix names the build for this JetPack");
  const ChoiceRequest choice = choice_request(request, answer);
  if (machine.hardware().gpus.empty() && !machine.assumed().any()) answer.hardware = "some GPU and driver";
  answer.choice = choose(machine, answer.setting, choice);
  if (answer.choice.stack) {
    answer.commands = commands_for(answer, machine);
  } else {
    answer.way_out = way_out(request, machine, answer.setting, choice);
  }
  for (const Finding& note : answer.choice.notes)
    answer.remarks.push_back(format("Note that {}. {}", note.summary, join(note.advice, " ")));
  if (machine.hardware().gpus.empty() || !machine.hardware().module_version)
    answer.remarks.emplace_back(
        "To choose for a GPU and a driver that are not here, name them with --gpu and --driver.");
  if (answer.setting.platform == "aarch64")
    answer.remarks.emplace_back(
        "The catalog has read only the wheels for x86-64, so the GPU and the driver are not judged.");
  answer.remarks.push_back(format("cuwhy's catalog lists only some releases, and dates from {}.",
                                  catalog::date_of_wheels(cataloged_names(choice.asked.front().name).front())));
  return pick_report(answer, style);
}

}  // namespace cuwhy
