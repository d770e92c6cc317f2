// An extension is built for one host and one CUDA major. Some do not declare either, so no installer objects.
#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/releases.h"
#include "stacks/completion.h"
#include "stacks/stack.h"

namespace cuwhy {
namespace {

Finding mismatch_of(const Package& package, std::string summary, Severity severity = Severity::error) {
  return {.code = Code::companion_mismatch,
          .severity = severity,
          .summary = std::move(summary),
          .package = package.name,
          .library = package.host,
          .consequence = "Its compiled part will not load.",
          .remedies = {UseOtherBuild{}}};
}

Finding for_other_host(const Package& package, const Package& host, std::string_view wanted,
                       Severity severity = Severity::error) {
  return mismatch_of(
      package,
      format("{0} is for {1}{2}, but {1} is {3}", package.title(), host.name,
             wanted.starts_with("==") ? format(" {}", wanted.substr(2)) : std::string(wanted), host.version),
      severity);
}

/// 2.4 for "cu12torch2.4cxx11abiFALSE" and "pt24cu121".
Version host_in_label(const std::string& label, const std::string& host) {
  if (contains(label, host)) return Version::parse(after(label, host)).first(2);
  const std::string digits = label.starts_with("pt") ? std::string(before(label.substr(2), "c")) : "";
  return digits.size() < 2 ? Version{} : Version::parse(digits.substr(0, 1) + "." + digits.substr(1));
}

std::optional<Finding> by_release(const Stack& stack, const LoadedPackage& loaded, const Package& host) {
  const Package& package = loaded.package;
  const Listed& listed = stack.listed(loaded);
  if (const Version built = host_in_label(listed.label, host.name))
    return built == host.release().first(2) ? std::nullopt
                                            : std::optional(for_other_host(package, host, format("=={}", built)));
  for (const Requirement* each : requirements_of(listed, stack.setting)) {
    if (each->name != host.name) continue;
    const bool is_same_series = each->specifier.floor().first(2) == host.release().first(2);
    if (is_same_series || each->specifier.allows(host.release().text())) return std::nullopt;
    return for_other_host(package, host, each->specifier.text());
  }
  const catalog::WheelRelease* series = catalog::series_of(listed.name, package.release());
  const std::optional<Requirement> made_for = series ? Requirement::parse(series->host) : std::nullopt;
  // A range is where it is the one to take, and it may work beyond that.
  if (!made_for || !made_for->specifier.text().starts_with("==") ||
      made_for->specifier.floor().first(2) == host.release().first(2))
    return std::nullopt;
  const bool is_older = host.release() < made_for->specifier.floor();
  Finding finding = for_other_host(package, host, format("=={}", made_for->specifier.floor().first(2)),
                                   is_older ? Severity::error : Severity::warning);
  finding.evidence = {format("It does not declare that, so no installer objects.")};
  return finding;
}

std::optional<Finding> by_cuda(const Listed& listed, const Package& package, const Package& host) {
  const Version& own = package.cuda.value;
  const Version& hosts = host.cuda.value;
  const Strings choices = listed.wheel ? (*listed.wheel)["choices"].texts() : Strings{};
  const auto is_for_host = [&](const std::string& each) { return Version::parse(each).major() == hosts.major(); };
  if (hosts && !choices.empty() && std::ranges::none_of(choices, is_for_host))
    return mismatch_of(package,
                       format("{} has no library for CUDA {}, which {} uses", package.title(), hosts, host.name));
  const std::size_t parts = std::min({std::max<std::size_t>(package.same_cuda_parts, 1), own.size(), hosts.size()});
  if (!choices.empty() || own.first(parts) == hosts.first(parts)) return std::nullopt;
  return mismatch_of(package, format("{} is built for CUDA {}, but {} is built for CUDA {}", package.title(), own,
                                     host.title(), hosts));
}

/// Whether the package that brings both allows just these two versions.
bool is_declared(const Listed* declarer, const Listed& main, const Listed& part) {
  const auto allows = [&](const Listed& each) {
    return std::ranges::any_of(requirements_of(*declarer->wheel), [&](const Requirement& requirement) {
      return requirement.name == each.name && requirement.specifier.allows(each.version);
    });
  };
  return declarer && (!declarer->wheel || (allows(main) && allows(part)));
}

std::optional<Finding> odd_part(const Stack& stack, const LoadedPackage& loaded) {
  const auto& rule = loaded.package.description->same_version;
  const Listed* main = rule ? stack.listing.find(rule->as) : nullptr;
  const Listed& part = stack.listed(loaded);
  if (!rule || !main || main->version.empty() || main->version == part.version ||
      is_declared(stack.listing.find(rule->declared_by), *main, part))
    return std::nullopt;
  return Finding{.code = Code::companion_mismatch,
                 .summary = format("{} is {}, but {} is {}", part.name, part.version, main->name, main->version),
                 .package = loaded.package.name,
                 .library = main->name,
                 .consequence = rule->consequence,
                 .advice = {rule->advice}};
}

}  // namespace

void add_mismatched_companions(const Stack& stack, Findings& findings) {
  for (const LoadedPackage& loaded : stack.context.packages) {
    const LoadedPackage* host = stack.context.find(loaded.package.host);
    std::optional<Finding> finding = odd_part(stack, loaded);
    if (host && host->package.release().size() > 1) {
      finding = by_release(stack, loaded, host->package);
      const std::optional<Finding> other = by_cuda(stack.listed(loaded), loaded.package, host->package);
      if (finding && other) finding->evidence.push_back(format("Also, {}.", other->summary));
      if (finding && other) finding->severity = Severity::error;
      if (!finding) finding = other;
    }
    if (finding) findings.push_back(std::move(*finding));
  }
}

}  // namespace cuwhy
