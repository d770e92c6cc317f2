#include "stacks/verdict.h"

#include "base/format.h"
#include "base/path.h"
#include "packages/target.h"
#include "stacks/containers.h"
#include "stacks/resolving.h"

namespace cuwhy {
namespace {

/// Why a described package has no verdict; empty if it has one.
std::string why_unjudged(const Listed& listed, const Stack& stack) {
  const LoadedPackage* loaded = stack.context.find(canonical_name(listed.name));
  if (listed.origin == Listed::Origin::elsewhere) return "not from an index";
  if (listed.origin == Listed::Origin::conda) return loaded ? "" : "conda chooses its build; --resolve tells";
  if (listed.label == "?") return "the file does not tell its build";
  if (loaded && loaded->package.backend != Backend::unknown) return "";
  const std::vector<catalog::Wheel>& wheels = catalog::wheels_of(listed.name);
  if (listed.wheel) return stack.setting.platform == "aarch64" ? "the catalog has read only its wheel for x86-64" : "";
  if (description_of(canonical_name(listed.name)).builds.from_source.kind() != Value::Kind::null)
    return "built from source";
  if (wheels.empty()) return loaded ? "" : "not in the catalog";
  if (listed.version.empty()) return "the catalog cannot tell its version; --resolve does";
  const bool is_newer = Version::parse(listed.version) > wheels.front().number() && wheels.front()["cuda"].version();
  return is_newer ? format("newer than the catalog of {}", catalog::date_of_wheels(listed.name))
                  : "that release is not in the catalog";
}

void add_coverage(const Stack& stack, FileVerdict& verdict) {
  Coverage& coverage = verdict.coverage;
  Strings assumed;
  for (const Listed& listed : stack.listing.packages) {
    if (!is_described(listed.name)) continue;
    const std::string package = canonical_name(listed.name);
    const bool has_verdict = stack.context.find(package) != nullptr;
    if (has_verdict && stack.find(package) != &listed) continue;
    const std::string reason = why_unjudged(listed, stack);
    const bool counts = description_of(package).is_framework ||
                        (listed.required_by.empty() && !(stack.is_frozen() && description_of(package).on_demand));
    if (!reason.empty() && counts)
      coverage.gaps.push_back({listed.is_assumed || listed.version.empty() ? listed.name : listed.title(), reason});
    if (reason.empty() && has_verdict) add_once(coverage.packages, package);
    if (has_verdict && listed.origin == Listed::Origin::conda)
      coverage.gaps.push_back({package + "'s architectures", "a conda build"});
    if (listed.is_assumed && has_verdict) assumed.push_back(listed.title());
    if (listed.wheel && !listed.is_read())
      add_once(verdict.remarks,
               format("{} is judged by {}, of the same series.", listed.title(), listed.wheel->version));
  }
  for (const auto& [what, reason] : stack.listing.gaps) coverage.gaps.push_back({what, reason});
  const auto is_unknown = [](const Listed& each) {
    return each.required_by.empty() && !each.wheel && each.origin == Listed::Origin::index;
  };
  const auto is_framework = [](const Listed& each) { return description_of(canonical_name(each.name)).is_framework; };
  if (!stack.is_frozen() && std::ranges::any_of(stack.listing.packages, is_unknown) &&
      std::ranges::none_of(stack.listing.packages, is_framework))
    coverage.gaps.push_back({"what its packages bring", "--resolve tells"});
  if (assumed.empty()) return;
  add_once(
      verdict.remarks,
      format("What is not pinned is judged as the catalog's newest release that fits: {}. --resolve asks an installer.",
             listed(assumed)));
}

/// The line that is to change, or else the one that brings the package.
SourceLine place_of(const Finding& finding, const Stack& stack) {
  const Listed* other = stack.listing.find(finding.library);
  const bool is_about_other = other && !other->place.file.empty() && finding.remedies.has<InstallWheels>();
  const Listed* listed = is_about_other || finding.package.empty() ? other : stack.find(finding.package);
  while (listed && listed->place.file.empty() && !listed->required_by.empty())
    listed = stack.listing.find(listed->required_by);
  return listed && !listed->place.file.empty() ? listed->place : SourceLine{stack.listing.file};
}

/// A listing with the edits so far, so that those of a later finding fit them.
struct FixedListing {
  Listing listing;
  Stack stack;
  Findings findings;

  /// Puts the edits first in its advice.
  std::vector<Edit> fix(Finding& finding) {
    const Finding* left = find_where(
        findings, [&](const Finding& each) { return each.key() == finding.key() && each.severity != Severity::note; });
    if (!left) {
      finding.advice = {"The change above also covers this."};
      return {};
    }
    std::vector<Edit> edits = edits_for(*left, findings, stack, listing);
    const Strings change = describe(edits, stack);
    finding.advice.insert(finding.advice.begin(), change.begin(), change.end());
    if (edits.empty()) return {};
    listing = with_edits(listing, edits, stack);
    stack = Stack::of(*stack.context.machine, listing, stack.setting);
    findings = judge(stack);
    return edits;
  }
};

class FileJudge {
 public:
  FileJudge(const Machine& machine, const FileOptions& options, const std::string& file)
      : machine_(&machine), options_(&options), verdict_{file} {}

  void take_listing(Listing listing, const Setting& setting, const Strings& extras) {
    if (options_->resolves) resolve(listing, setting, extras, *machine_);
    const Stack& stack = verdict_.stacks.emplace_back(Stack::of(*machine_, listing, setting));
    FixedListing fixed{listing, stack, judge(stack)};
    for (Finding finding : Findings(fixed.findings)) {
      FileVerdict::Spot spot{place_of(finding, stack)};
      if (finding.severity != Severity::note && !has(options_->unfixed, finding.code)) spot.edits = fixed.fix(finding);
      add(std::move(finding), spot);
    }
    add_coverage(stack, verdict_);
  }

  void take_stage(const DockerStage& stage) {
    take_listing(stage.listing, stage.setting, {});
    for (PlacedFinding& each : judge_image(stage, verdict_.stacks.back().context)) add(std::move(each));
    if (stage.image.name.empty()) return;
    if (stage.image.libraries.cuda) add_once(verdict_.images, stage.image.name);
    if (!stage.image.is_known)
      verdict_.coverage.gaps.push_back(
          {format("what is in {}", stage.image.name), "an image or a step that cuwhy does not know"});
  }

  void take_service(const ComposeService& service) {
    take_stage(service.stage);
    if (auto finding = judge_request_for_gpu(service, verdict_.stacks.back().context)) add(std::move(*finding));
  }

  /// A file may hold builds for several machines, so the one that suits this machine best is the one meant.
  void take_project(ProjectFile file, const Setting& start) {
    Setting setting = start;
    Listing listing = read_listing(file, setting);
    const Strings choices = listing.choices;
    for (const std::string& name : file.chosen) {
      if (!has(choices, name) && name != "default")
        throw Error(format("{} has no extra, group or environment {} with a GPU package{}", file.path, name,
                           choices.empty() ? "" : "; it has " + listed(choices)));
    }
    if (file.chosen.empty() && !choices.empty()) {
      file.chosen = best_choice(file, start, choices);
      setting = start;
      listing = read_listing(file, setting);
      if (!file.chosen.empty())
        verdict_.remarks.push_back(format(
            "This is with \"{}\", which suits the machine best. Choose another with --extra.", file.chosen.front()));
    }
    for (const std::string& name : choices) {
      if (!has(file.chosen, name)) verdict_.coverage.gaps.push_back({format("\"{}\"", name), "name it with --extra"});
    }
    take_listing(std::move(listing), setting, file.chosen);
  }

  FileVerdict finish() {
    sort_by_rank(verdict_.findings);
    const Hardware& hardware = machine_->hardware();
    if (!hardware.module_version) verdict_.coverage.gaps.push_back({"the driver's age", "name one with --driver"});
    if (hardware.gpus.empty()) verdict_.coverage.gaps.push_back({"GPU architectures", "name a GPU with --gpu"});
    return std::move(verdict_);
  }

 private:
  Strings best_choice(ProjectFile file, const Setting& start, const Strings& choices) const {
    constexpr std::size_t most_tried = 24;
    std::vector<Strings> candidates{{}};
    for (const std::string& name : choices) candidates.push_back({name});
    candidates.resize(std::min(candidates.size(), most_tried));
    const auto misfit = [&](const Strings& chosen) {
      file.chosen = chosen;
      Setting setting = start;
      const Stack stack = Stack::of(*machine_, read_listing(file, setting), setting);
      const auto is_for_cuda = [](const LoadedPackage& each) {
        return each.package.backend == Backend::cuda && each.package.description->is_framework;
      };
      const Findings findings = judge(stack);
      const auto is_for_cpu = [](const LoadedPackage& each) {
        return each.package.is_without_cuda() && each.package.description->is_framework;
      };
      return std::tuple(std::ranges::any_of(stack.context.packages, is_for_cpu),
                        std::ranges::none_of(stack.context.packages, is_for_cuda), count(findings, Severity::error),
                        count(findings, Severity::warning));
    };
    std::pair best(misfit({}), Strings{});
    for (const Strings& chosen : candidates) {
      if (const auto own = chosen.empty() ? best.first : misfit(chosen); own < best.first) best = {own, chosen};
    }
    return best.second;
  }

  void add(PlacedFinding placed) {
    if (placed.place.line != 0) placed.finding.evidence.push_back(format("That is in {}.", place_text(placed.place)));
    add(std::move(placed.finding), {placed.place});
  }

  void add(Finding finding, const FileVerdict::Spot& spot) {
    finding.path = spot.place.file;
    if (verdict_.spots.try_emplace(finding.summary, spot).second) verdict_.findings.push_back(std::move(finding));
  }

  const Machine* machine_;
  const FileOptions* options_;
  FileVerdict verdict_;
};

}  // namespace

FileVerdict judge_file(const Files& files, const std::string& file, const Machine& machine,
                       const FileOptions& options) {
  const ProjectFile project = ProjectFile::open(files, file, options.extras);
  const Setting setting = Setting::of(machine, options.python);
  FileJudge judge(machine, options, project.path);
  if (is_dockerfile(file)) {
    judge.take_stage(read_dockerfile(project, setting, path::parent(project.path)));
  } else if (is_compose_file(project)) {
    for (const ComposeService& service : read_services(project, setting)) judge.take_service(service);
  } else {
    judge.take_project(project, setting);
  }
  return judge.finish();
}

}  // namespace cuwhy
