#include "app/rehearsal.h"

#include "app/requests.h"
#include "app/sources.h"
#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "configure/recipe.h"
#include "diagnose/coverage.h"
#include "source/overlay.h"

namespace cuwhy {
namespace {

using configure::Build;

const Value& rehearsal_rules() { return catalog::table("snapshot")["rehearsal"]; }

void rehearse(const std::function<void()>& question) {
  try {
    question();
  } catch (const Error&) {
    return;  // the snapshot has what it takes to fail alike
  }
}

void rehearse_variables(const InputRequest& request) {
  const Input input = open_installed_input(request);
  plan_variables(diagnose(*input.machine, input.target), input.target, "");
}

void rehearse_target(InputRequest input, const std::string& target) {
  input.target = target;
  const Style json{.format = OutputFormat::json};
  const Style page{.format = OutputFormat::html, .is_rehearsal = true};  // it shows most
  const Style verbose{.verbose = true, .format = OutputFormat::json};
  rehearse([&] { answer(CheckRequest{input}, page); });
  rehearse([&] { answer(NeedsRequest{input}, json); });
  rehearse([&] { answer(ListRequest{input}, json); });
  rehearse([&] { rehearse_variables(input); });
  rehearse([&] { answer(FixRequest{input}, json); });
  rehearse([&] { answer(TreeRequest{.input = input, .all_strings = true}, verbose); });
  rehearse([&] { answer(FixRequest{input, {.for_build = true}}, json); });
  for (const Value& hardware : rehearsal_rules()["hardware"].items()) {
    input.gpu = hardware["gpu"].text();
    input.driver = hardware["driver"].text();
    rehearse([&] { answer(FixRequest{input}, json); });
  }
}

/// Some packages are examined only if they are named.
void rehearse_left_out(InputRequest request) {
  Strings names;
  rehearse([&] {
    const Input input = open_installed_input(request);
    names = coverage_of(diagnose(*input.machine, {})).left_out;
  });
  for (const std::string& name : names) {
    request.target = name;
    rehearse([&] { answer(CheckRequest{request}, {.format = OutputFormat::json}); });
  }
}

void rehearse_build(const InputRequest& request, const configure::BuildOptions& options) {
  rehearse([&] {
    const Input input = open_input(request);
    const configure::Site site(*input.machine);
    configure::Recipe recipe = configure::recipe_for(site, options);
    configure::judge_search_path(site, recipe);
  });
}

void rehearse_builds(const InputRequest& input, const std::string& checkout) {
  for (const std::string& name : configure::build_names())
    rehearse_build(input, {.build = configure::build_named(name), .folder = checkout});
  for (const Value& release : rehearsal_rules()["releases"].items())
    rehearse_build(input, {.folder = checkout, .tensorflow = release.version()});
}

/// A build may be pointed at any install, where it looks for what nothing else does.
void rehearse_installs(const InputRequest& input, Strings roots) {
  roots.resize(std::min(roots.size(), static_cast<std::size_t>(rehearsal_rules()["most_installs"].number())));
  const Files files(input.source);
  for (const std::string& root : roots) {
    const auto overlay = std::make_shared<Overlay>(input.source);
    overlay->set_variable("TF_CUDA_PATHS", format("{},{}", root, join(roots, ",")));
    const std::string nvcc = path::join(root, files.is_windows() ? "bin/nvcc.exe" : "bin/nvcc");
    if (files.is_file(nvcc)) overlay->set_variable("CUDACXX", nvcc);
    InputRequest pointed = input;
    pointed.source = overlay;
    rehearse_build(pointed, {.tensorflow = rehearsal_rules()["install_release"].version()});
    if (files.is_file(nvcc)) rehearse_build(pointed, {.build = Build::cmake});
  }
}

/// What leads to the same input without the process, unit, project or kernel that has led to it.
InputRequest same_input(const InputRequest& request, const Input& input) {
  InputRequest same{.python = request.python, .gpu = request.gpu, .driver = request.driver, .remarks = input.remarks};
  if (input.target.is_named()) same.target = input.target.text;
  if (!input.python.empty()) same.python = input.python;
  return same;
}

/// The other half of with_snapshot.
Variables stored_options(const InputRequest& request) {
  Variables stored;
  if (request.python) stored["--python"] = *request.python;
  if (request.gpu) stored["--gpu"] = *request.gpu;
  if (request.driver) stored["--driver"] = *request.driver;
  if (request.target) stored["TARGET"] = *request.target;
  if (!request.remarks.empty()) stored["REMARKS"] = join(request.remarks, "\n");
  return stored;
}

}  // namespace

snapshot::Taken record_machine(const RecordRequest& request) {
  const Input input = open_input(request.input);
  if (input.archive)
    throw Error(format("a snapshot holds no package file; take it without, and then: cuwhy check --from FILE {}",
                       input.archive_name));
  const InputRequest same = same_input(request.input, input);
  const auto ask_everything = [&](const std::shared_ptr<const Source>& recorder, const Strings& installs) {
    InputRequest recorded = same;
    recorded.source = recorder;
    rehearse_target(recorded, "");
    rehearse_left_out(recorded);
    if (input.target.is_named()) rehearse_target(recorded, input.target.text);
    if (request.input.target && !input.is_redirected) {
      NeedsRequest as_typed{recorded};
      as_typed.input.target = request.input.target;
      rehearse([&] { answer(as_typed, {.format = OutputFormat::json}); });
    }
    rehearse_builds(recorded, "");
    rehearse_installs(recorded, installs);
    if (request.checkout) rehearse_builds(recorded, *request.checkout);
  };
  Variables options = stored_options(same);
  if (input.is_redirected && request.input.target) options["TYPED"] = *request.input.target;
  if (const std::optional<Service>& service = input.machine->files().context().service)
    options.merge(options_of_service(*service));
  return snapshot::take({input.machine->files().source(), input.python, input.machine->assumed(), input.target, options,
                         request.writer, request.keeps_names, ask_everything, request.input.progress});
}

}  // namespace cuwhy
