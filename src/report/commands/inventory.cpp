#include "report/commands/inventory.h"

#include "base/format.h"
#include "system/jetson.h"

namespace cuwhy {
namespace {

void write_component(Page& page, const Component& component) {
  Strings facts;
  if (component.cuda && component.kind != "toolkit")
    facts.push_back(format("{} CUDA {}", component.kind == "driver" ? "up to" : "for", component.cuda));
  if (!component.remark.empty()) facts.push_back(component.remark);
  if (component.has_headers) facts.emplace_back(*component.has_headers ? "headers" : "no headers");
  facts.push_back((component.owner.manager.empty() ? "installed " : "from ") + component.owner.text());
  const bool used = !component.used_by.empty();
  page.line({{used ? "* " : "  ", Tone::good},
             {padded(component.version ? component.version.text() : "unknown", 12), Tone::strong},
             {component.folder}});
  page.paragraph(join(facts, ", ") + (used ? "; used by " + listed(component.used_by) : ""), 14, {std::string(14, ' ')},
                 Tone::faint);
}

/// Gives the same as data.
Value write_jetson(Page& page, const Machine& machine) {
  const Jetson jetson = read_jetson(machine.files(), machine.system().is_container);
  page.line("Jetson", Tone::strong);
  if (!jetson.board.empty()) page.line("  " + jetson.board);
  page.line("  " + jetson.description());
  if (!jetson.source.empty()) page.line("  from " + jetson.source, Tone::faint);
  page.gap();
  return Value::Map{{"board", Value::or_null(jetson.board)},
                    {"chip", jetson.chip ? Value(jetson.chip->name) : Value()},
                    {"l4t", jetson.l4t},
                    {"jetpack", jetson.jetpack()},
                    {"cuda", jetson.cuda()},
                    {"cudnn", jetson.release ? jetson.release->cudnn : Version{}},
                    {"source", Value::or_null(jetson.source)}};
}

}  // namespace

Report list_report(const Machine& machine, const std::vector<Component>& components, const Style& style) {
  const Hardware& hardware = machine.hardware();
  Page page(style);
  const Value jetson = machine.system().is_jetson ? write_jetson(page, machine) : Value();
  page.line("GPUs", Tone::strong);
  for (const Gpu& gpu : hardware.gpus) {
    page.line(
        {{"  " + gpu.text()},
         {format("  {}{}", gpu.address, gpu.bound_to.empty() ? "" : ", driven by " + gpu.bound_to), Tone::faint}});
  }
  if (hardware.gpus.empty()) page.line("  none");
  for (const auto& [kind, title] : {std::pair{"driver", "Drivers"},
                                    {"toolkit", "CUDA toolkits and runtimes"},
                                    {"cudnn", "cuDNN"},
                                    {"nccl", "NCCL"},
                                    {"tensorrt", "TensorRT"}}) {
    page.gap();
    page.line(title, Tone::strong);
    const bool has_module = std::string_view(kind) == "driver" && hardware.module_version && !machine.is_windows();
    if (has_module)
      page.line({{"* ", Tone::good},
                 {padded(hardware.module_version.text(), 12), Tone::strong},
                 {"the running kernel module"}});
    const std::size_t written = page.text().size();
    for (const Component& component : components) {
      if (component.kind == kind) write_component(page, component);
    }
    if (page.text().size() == written && !has_module) page.line("  none found");
  }
  page.gap();
  page.line("* in use", Tone::faint);

  const Value gpus = Value::each(hardware.gpus, [](const Gpu& gpu) {
    return Value::Map{{"name", gpu.name},
                      {"capability", gpu.capability},
                      {"address", Value::or_null(gpu.address)},
                      {"kernel_driver", Value::or_null(gpu.bound_to)}};
  });
  const Value listed_components = Value::each(components, [](const Component& each) {
    const Value owner = Value::Map{{"manager", each.owner.manager.empty() ? "by hand" : each.owner.manager},
                                   {"package", Value::or_null(each.owner.package)},
                                   {"version", Value::or_null(each.owner.version)}};
    return Value::Map{{"kind", each.kind},
                      {"version", each.version},
                      {"cuda", each.cuda},
                      {"path", each.folder},
                      {"owner", owner},
                      {"headers", each.has_headers ? Value(*each.has_headers) : Value()},
                      {"in_use", !each.used_by.empty()},
                      {"used_by", each.used_by},
                      {"remark", Value::or_null(each.remark)}};
  });
  return report_of(page, Value::Map{{"gpus", gpus},
                                    {"kernel_module", hardware.module_version},
                                    {"components", listed_components},
                                    {"jetson", jetson}});
}

}  // namespace cuwhy
