// cuBLAS is two files with one name each for a whole CUDA major. If they come from two releases, all symbols resolve,
// and then the first product fails.
#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "checks/check.h"
#include "checks/support/copies.h"

namespace cuwhy {
namespace {

std::optional<Finding> mixed_parts(const Files& files, const LoadedPackage& loaded, const Value& row) {
  const Graph& graph = loaded.graph();
  const ObjectId main_id = graph.find_library(row["main"].text());
  const ObjectId part_id = graph.find_library(row["part"].text());
  if (main_id == no_object || part_id == no_object || main_id < loaded.first_object) return std::nullopt;
  const Object& main = graph.objects[main_id];
  const Object& part = graph.objects[part_id];
  const std::string own = path::join(path::parent(main.path), part.soname());
  if (main.need == Need::optional || !files.binary(own) || files.real(own) == part.real_path) return std::nullopt;
  const Version wanted = files.binary(own)->release().version;
  const Version found = part.binary->release().version;
  if (!wanted || !found || wanted.first(2) == found.first(2)) return std::nullopt;

  const Request& request = graph.requests[part.request];
  Finding finding =
      loaded.finding(Code::library_mixed, request,
                     format("{} of {} is loaded with {} of {}", main.soname(), wanted, part.soname(), found));
  finding.severity = loaded.severity(main.need);
  finding.evidence = {found_through(loaded, request), format("{} belongs with {}.", main.path, own)};
  finding.consequence = row["consequence"].text();
  finding.advice = {"Let both come from one folder."};
  finding.remedies = {UseLibraries{.wanted = {part.soname()}, .copies = {own}, .wrong = {part.path}}};
  return finding;
}

Findings check_split_libraries(const Context& context) {
  Findings findings;
  for (const LoadedPackage& loaded : context.packages) {
    for (const Value& row : catalog::table("libraries")["split"].items()) {
      if (auto finding = mixed_parts(context.files(), loaded, row)) findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check split_libraries() { return {"libraries of several files", check_split_libraries}; }
}  // namespace checks

}  // namespace cuwhy
