#include "scenario/context.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "loader/late_loads.h"
#include "packages/windows_loads.h"

namespace cuwhy {
namespace {

std::string consequence_of(const LoadedPackage& loaded, const Request& request) {
  const std::string& name = loaded.package.name;
  if (request.how.need == Need::feature) return format("This affects only {}.", request.how.feature);
  if (request.how.moment == Moment::start)
    return loaded.package.program.empty() ? "Python will not start." : format("{} will not load.", name);
  const std::vector<const Request*> chain = loaded.graph().chain(request);
  const auto is_late = [&](const Request* step) { return step->edge == Edge::opened && step->how.by != no_object; };
  if (request.how.moment == Moment::import && std::ranges::none_of(chain, is_late))
    return format("Importing {} will fail.", name);
  const std::string start = loaded.package.program.empty() ? "The import will work." : "It will start.";
  const bool inside_cudnn = chain.size() > 1 &&
                            catalog::group_of(chain[chain.size() - 2]->name) == catalog::Group::cudnn &&
                            request.edge == Edge::opened;
  if (inside_cudnn) return start + " The first step that uses cuDNN will abort.";
  return start +
         (name == "tensorflow" ? " TensorFlow will then run without the GPU." : " The first use of the GPU will fail.");
}

void load(LoadedPackage& loaded, const Machine& machine, const Context& so_far, bool with_late_loads) {
  const Package& package = loaded.package;
  if (!package.load || !package.unfit.empty()) return;
  const LoadedPackage* host = so_far.find(package.host);
  if (!package.program.empty()) {
    // A library alone lacks what its program would give it, so a tree of its links reports only versioned symbols.
    const BinaryPtr binary = machine.files().binary(package.program);
    const bool is_alone = !with_late_loads && binary && binary->header().kind == ObjectKind::library;
    loaded.process.emplace(machine, package.program, is_alone ? Lookups::versioned : Lookups::all);
  } else if (host && host->process) {
    loaded.process = host->process;
    loaded.first_request = host->graph().requests.size();
    loaded.first_object = host->graph().objects.size();
  } else if (package.host.empty()) {
    loaded.process = bare_process(machine);
  }
  if (!loaded.process || loaded.process->setup().is_musl) {
    loaded.process.reset();
    return;
  }
  if (!with_late_loads) loaded.process->ignore_first_use();
  machine.is_windows() ? load_on_windows(package, *loaded.process) : package.load(*loaded.process);
  if (with_late_loads) load_late(*loaded.process, loaded.first_object);
}

}  // namespace

const Graph& LoadedPackage::graph() const {
  static const Graph empty;
  return process ? process->graph() : empty;
}

std::vector<const Request*> LoadedPackage::failures() const {
  std::vector<const Request*> failed;
  for (std::size_t index = first_request; index < graph().requests.size(); ++index) {
    const Request& request = graph().requests[index];
    if (request.failed() && request.how.need != Need::optional) failed.push_back(&request);
  }
  return failed;
}

Version LoadedPackage::cuda() const {
  const ObjectId runtime = package.cuda.value ? no_object : graph().find_library("cudart");
  return runtime == no_object ? package.cuda.value : graph().objects[runtime].binary->release().cuda;
}

Severity LoadedPackage::severity(Need need) const {
  const bool unsure = package.load_is_guessed && !named && package.host.empty();
  return need == Need::required && !unsure ? Severity::error : Severity::warning;
}

Finding LoadedPackage::finding(std::string code, const Request& request, std::string summary) const {
  std::vector<ChainStep> chain = chain_to(graph(), request);
  for (ChainStep& link : chain) link.is_internal = &link != &chain.back() && path::is_within(link.path, package.path);
  return {.code = std::move(code),
          .severity = severity(request.how.need),
          .summary = std::move(summary),
          .layer = layer_of(request.name),
          .package = package.name,
          .library = path::name(request.name),
          .path = request.object == no_object ? "" : graph().objects[request.object].path,
          .chain = chain,
          .consequence = consequence_of(*this, request)};
}

const LoadedPackage* Context::find(std::string_view package) const {
  return find_where(packages, [&](const LoadedPackage& each) { return each.package.name == package; });
}

std::optional<Process> bare_process(const Machine& machine) {
  if (machine.is_windows()) return Process(machine);
  if (machine.python()) return Process(machine, machine.python()->program);
  for (const std::string& program : {std::string("/bin/sh"), machine.native_setup().interpreter}) {
    const BinaryPtr binary = machine.files().binary(program);
    if (binary && binary->header().format == Format::elf && binary->header().damage.empty())
      return Process(machine, program);
  }
  return std::nullopt;
}

Context build_context(const Machine& machine, const Target& target, bool with_late_loads) {
  Context result{&machine, {}};
  const auto add = [&](Package package, bool named) {
    LoadedPackage loaded{.package = std::move(package), .named = named};
    load(loaded, machine, result, with_late_loads);
    result.packages.push_back(std::move(loaded));
  };
  for (Package& package : find_packages(machine, target)) {
    const bool lacks_host = !package.host.empty() && !result.find(package.host);
    if (auto host = lacks_host ? find_framework(machine, package.host) : std::nullopt) add(std::move(*host), false);
    const bool named = target.is_named() && (target.kind != Target::Kind::package || !package.distribution ||
                                             framework_name(target.text) == package.name ||
                                             package.name.starts_with(package_key(target.text)));
    add(std::move(package), named);
  }
  return result;
}

}  // namespace cuwhy
