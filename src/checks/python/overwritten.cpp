// Wheels that install the same files, so that the last one wins while pip lists both.
#include <span>

#include "base/format.h"
#include "base/path.h"
#include "catalog/package_index.h"
#include "checks/check.h"
#include "checks/support/platform_fit.h"

namespace cuwhy {
namespace {

/// The name without its "-cu12", "-gpu" and the like; empty for a package that is no part of a GPU stack.
std::string family_of(const std::string& name) {
  const std::string_view described = catalog::package_with(&catalog::IndexedPackage::variants, name);
  return described.empty() && name.starts_with("nvidia-") ? wheel_family(name) : std::string(described);
}

struct Clash {
  Strings paths;
  const Distribution* winner = nullptr;
};

/// NVIDIA's wheels all have an empty nvidia/__init__.py, which says nothing.
std::vector<RecordedFile> files_that_matter(const Files& files, const Distribution& wheel) {
  std::vector<RecordedFile> rows = recorded_libraries(files, wheel);
  if (!wheel.name.starts_with("nvidia-")) append(rows, recorded_modules(files, wheel));
  return rows;
}

Clash clash_of(const Files& files, const Distribution& one, const Distribution& other) {
  Clash clash;
  const std::vector<RecordedFile> others = files_that_matter(files, other);
  for (const RecordedFile& row : files_that_matter(files, one)) {
    const RecordedFile* twin =
        find_where(others, [&](const RecordedFile& each) { return each.path == row.path && each.hash != row.hash; });
    if (!twin) continue;
    const std::string path = path::join(one.site, row.path);
    clash.paths.push_back(path);
    if (clash.winner || !files.is_recorded(path) || !files.exists(path)) continue;
    const std::uint64_t size = files.resolve(path).info.size;
    const BinaryPtr binary = path.ends_with(".py") ? nullptr : files.binary(path);
    const Version version = binary ? binary->release().version : Version{};
    const bool is_one =
        row.size != twin->size ? size == row.size : version && Version::parse(one.version).starts_with(version);
    const bool is_other =
        row.size != twin->size ? size == twin->size : version && Version::parse(other.version).starts_with(version);
    if (is_one != is_other) clash.winner = is_one ? &one : &other;
  }
  return clash;
}

/// 2 if its name says that it is for the GPU, 0 if for the CPU, and else 1.
int gpu_rank(const Distribution& wheel) {
  if (contains(wheel.name, "-gpu") || cuda_in_label(after(wheel.name, "-"))) return 2;
  return wheel.name.ends_with("-cpu") ? 0 : 1;
}

/// The one of the two that the environment's packages can use.
const Distribution& preferred_wheel(const Context& context, const Distribution& one, const Distribution& other) {
  const auto fits = [&](const Distribution& wheel) {
    return std::ranges::any_of(context.packages, [&](const LoadedPackage& each) {
      return each.package.host.empty() && each.cuda() && contains(wheel.name, format("{}", each.cuda().major()));
    });
  };
  if (gpu_rank(one) != gpu_rank(other)) return gpu_rank(one) > gpu_rank(other) ? one : other;
  return fits(one) || !fits(other) ? one : other;
}

/// Whether a GPU goes unused because the files that are there now are those of a build for the CPU.
bool has_lost_gpu(const Context& context, const Distribution& kept, const Distribution& other, const Clash& clash) {
  if (!has_gpu(context) || gpu_rank(kept) == gpu_rank(other) || clash.winner == &kept) return false;
  // A build for the CPU is often left out of the report. It matters only where a CUDA build was asked for by name.
  const std::string family = family_of(kept.name);
  const bool is_about_another = std::ranges::any_of(context.packages, &LoadedPackage::named);
  if (!context.find(family) && (gpu_rank(kept) < 2 || is_about_another)) return false;
  const std::optional<Package> package = find_described(*context.machine, family);
  if (!package || has_no_cuda_build_here(*context.machine, *package)) return false;
  return package->is_without_cuda() || clash.winner == &other;
}

Finding overwritten_files(const Context& context, const Distribution& one, const Distribution& other,
                          const Clash& clash) {
  const std::string family = family_of(one.name);
  const auto is_contested = [&](const std::string& path) { return has(clash.paths, path); };
  const bool is_loaded = std::ranges::any_of(context.packages, [&](const LoadedPackage& each) {
    return each.package.name == family ||
           std::ranges::any_of(each.graph().objects, [&](const Object& object) { return is_contested(object.path); });
  });
  Finding finding{Code::packages_overwritten, is_loaded ? Severity::warning : Severity::note,
                  format("{} and {} have overwritten each other's files", one.name, other.name)};
  finding.library = family;
  finding.evidence = {format("Both {} {} and {} {} install {}.", one.name, one.version, other.name, other.version,
                             clash.paths.front())};
  if (clash.winner) finding.evidence.push_back(format("The files now on disk come from {}.", clash.winner->name));
  const Distribution& kept = preferred_wheel(context, one, other);
  // The right one came last: nothing is wrong until the other is upgraded or removed.
  if (clash.winner == &kept) finding.severity = Severity::note;
  finding.advice = {
      format("Uninstall both, then install {} alone. Uninstalling only one deletes the shared files.", kept.name)};
  finding.remedies = {
      InstallWheels{.uninstall = {one.name, other.name}, .install = {format("{}=={}", kept.name, kept.version)}}};
  if (has_lost_gpu(context, kept, &kept == &one ? other : one, clash)) {
    finding.severity = Severity::error;
    finding.consequence = format("{} will not be able to use the GPU.", family);
  }
  finding.contested_files = clash.paths;
  return finding;
}

Findings check_overwritten(const Context& context) {
  Findings findings;
  std::vector<std::pair<std::string, const Distribution*>> members;
  for (const Distribution& each : context.machine->distributions()) {
    if (std::string family = family_of(each.name); !family.empty()) members.emplace_back(std::move(family), &each);
  }
  for (std::size_t next = 0; next < members.size(); ++next) {
    const auto& [family, one] = members[next];
    for (const auto& [its_family, other] : std::span(members).subspan(next + 1)) {
      if (its_family != family || other->site != one->site || other->name == one->name) continue;
      const Clash clash = clash_of(context.files(), *one, *other);
      if (clash.paths.empty()) continue;
      findings.push_back(overwritten_files(context, *one, *other, clash));
    }
  }
  return findings;
}

}  // namespace

namespace checks {
Check overwritten() { return {"wheels that share files", check_overwritten}; }
}  // namespace checks

}  // namespace cuwhy
