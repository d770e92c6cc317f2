#include "report/commands/needs.h"

#include "base/format.h"
#include "base/path.h"

namespace cuwhy {
namespace {

Value source_data(const Fact& fact) {
  return fact.value ? Value(Value::Map{{"from", fact.source}, {"kind", name_of(fact.basis)}}) : Value();
}

Value data_of(const Needs& needs) {
  const Package& package = needs.package;
  const GpuTargets& targets = needs.targets;
  const Value counts = Value::each(targets.counts, [](const GpuCode::Count& count) {
    return Value::Map{
        {"architecture", count.architecture.text()}, {"entries", count.entries}, {"containers", count.containers}};
  });
  const Value targets_source =
      targets.architectures.empty()
          ? Value()
          : Value(Value::Map{{"from", targets.source}, {"kind", targets.counts.empty() ? "record" : "binary"}});
  return Value::Map{
      {"name", package.name},
      {"version", Value::or_null(package.version)},
      {"path", Value::or_null(package.path)},
      {"uses_cuda", package.backend == Backend::unknown ? Value() : Value(package.backend == Backend::cuda)},
      {"cuda", package.cuda.value},
      {"cudnn", package.cudnn.value},
      {"architectures", texts_of(targets.architectures)},
      {"gpu_code", counts},
      {"libraries", needs.wanted},
      {"bundled", needs.bundled},
      {"driver", needs.driver.value},
      {"glibc", needs.glibc.value},
      {"platform", Value::or_null(needs.platform)},
      {"jetpack", Value::or_null(needs.jetpack)},
      {"sources", Value::Map{{"cuda", source_data(package.cuda)},
                             {"cudnn", source_data(package.cudnn)},
                             {"architectures", targets_source},
                             {"driver", source_data(needs.driver)},
                             {"glibc", source_data(needs.glibc)}}}};
}

void write_one(Page& page, const Needs& needs) {
  const Package& package = needs.package;
  const std::string site = package.site.empty() || package.site == "/" ? "/" : package.site + "/";
  const auto row = [&](std::string_view title, const std::string& text, const std::string& source) {
    constexpr std::size_t title_width = 11;
    if (text.empty()) return;
    page.paragraph(text, title_width + 2, {"  " + padded(title, title_width)});
    std::string shown = source;
    if (!package.site.empty())
      shown = source.starts_with(site) ? source.substr(site.size()) : replace_all(source, " in " + site, " in ");
    if (!source.empty())
      page.paragraph("from " + shown, title_width + 2, {std::string(title_width + 2, ' ')}, Tone::faint);
  };
  const auto or_newer = [](const Fact& fact) { return fact.value ? format("{} or newer", fact.value) : ""; };
  page.gap();
  page.row(
      {{package.title(), Tone::strong},
       {package.path.size() < 2 || package.site == "/" || package.site.ends_with(".data/purelib") ? ""
                                                                                                  : "  " + package.path,
        Tone::faint}},
      "");
  if (package.backend == Backend::cpu || package.backend == Backend::other_gpu) {
    row("CUDA", "none: it was built without", path::is_absolute(package.backend_source) ? package.backend_source : "");
    const auto& last = package.description->windows.last;
    if (package.is_for_windows() && last &&
        package.description->has_no_cuda_on_windows(Version::parse(package.version)))
      row("Windows",
          format("no release after {} has CUDA there; use that one, or the Linux build in WSL 2", last->version), "");
    return;
  }
  row("CUDA", package.cuda.value ? package.cuda.value.text() : "unknown", package.cuda.source);
  const bool has_rule = package.cudnn_rule != CudnnRule::same_major && package.cudnn.value.size() >= 2;
  row("cuDNN",
      package.cudnn.value.text() + (has_rule ? format(" (runs with {})", after(package.wanted_cudnn(), " ")) : ""),
      package.cudnn.source);
  row("GPUs", join(texts_of(needs.targets.architectures), " "), needs.targets.source);
  row("loads", join(needs.wanted, " "), "");
  row("bundles", join(needs.bundled, " "), "");
  row("driver", or_newer(needs.driver), "");
  row("JetPack", needs.jetpack, "the table of what each JetPack comes with");
  row("glibc", or_newer(needs.glibc), page.verbose() || needs.glibc.basis == Basis::label ? needs.glibc.source : "");
  row("platform", needs.platform, "");
}

}  // namespace

Report needs_report(const std::vector<Needs>& all, const Style& style) {
  Page page(style);
  for (const Needs& needs : all) write_one(page, needs);
  return report_of(page, Value::Map{{"packages", Value::each(all, data_of)}});
}

}  // namespace cuwhy
