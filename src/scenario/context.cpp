#include "scenario/context.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"

namespace cuwhy {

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

std::string LoadedPackage::consequence(const Request& request) const {
  const bool is_python = package.program.empty();
  if (request.how.need == Need::feature) return format("This affects only {}.", request.how.feature);
  if (request.how.moment == Moment::start)
    return is_python ? "Python will not start." : format("{} will not load.", package.name);
  const std::vector<const Request*> chain = graph().chain(request);
  const auto is_late = [&](const Request* step) { return step->edge == Edge::opened && step->how.by != no_object; };
  if (request.how.moment == Moment::import && std::ranges::none_of(chain, is_late)) {
    if (const std::string& own = package.description->messages.import_failure; !own.empty()) return own;
    return package.load_is_guessed ? format("Importing {} will fail, or else its use of the GPU.", package.name)
                                   : import_will_fail(package.name);
  }
  const std::string start = is_python ? "The import will work. " : "It will start. ";
  const bool is_opened_by_cudnn = request.edge == Edge::opened && chain.size() > 1 &&
                                  catalog::group_of(chain[chain.size() - 2]->name) == catalog::Group::cudnn;
  if (is_opened_by_cudnn) return start + "The first step that uses cuDNN will abort.";
  return start + package.description->messages.gpu_failure;
}

Finding LoadedPackage::finding(Code code, const Request& request, std::string summary) const {
  std::vector<ChainStep> chain = chain_to(graph(), request);
  for (ChainStep& step : chain) step.is_internal = &step != &chain.back() && path::is_within(step.path, package.path);
  return {.code = code,
          .severity = severity(request.how.need),
          .summary = std::move(summary),
          .layer = layer_of(request.name),
          .package = package.name,
          .library = path::name(request.name),
          .path = request.object == no_object ? "" : graph().objects[request.object].path,
          .chain = chain,
          .consequence = consequence(request)};
}

const Arrival* Context::arrival_of(ObjectId object) const {
  const auto later = std::ranges::upper_bound(arrivals, object, {}, &Arrival::first_object);
  return later == arrivals.begin() ? nullptr : &*std::prev(later);
}

const LoadedPackage* Context::find(std::string_view package) const {
  return find_where(packages, [&](const LoadedPackage& each) { return each.package.name == package; });
}

}  // namespace cuwhy
