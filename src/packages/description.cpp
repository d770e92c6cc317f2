#include "packages/description.h"

#include <map>

#include "base/error.h"
#include "base/format.h"
#include "catalog/embedded.h"
#include "catalog/package_index.h"
#include "catalog/shape.h"

namespace cuwhy {
namespace {

using catalog::check_shape;

constexpr std::string_view top_shape =
    "source date order:number aliases:texts? markers:texts variants:texts? parts:texts? records:texts? "
    "library_folders:texts? shared_folders:texts? companions:texts? extension_libraries:texts? gpu_libraries:texts? "
    "folder? module? distributions:texts host? uses:texts? assumed_version:version? is_primary:flag? on_demand:flag? "
    "is_framework:flag? "
    "vital_files:texts? cudnn_rules:tables? read:tables load:table messages:table? compiles:table? extensions:table? "
    "same_version:table? clashes:tables? builds:table? windows:table? snapshot:table? probe:table? "
    "log_message:tables? tried:tables?";

/// A part of a description, which is held to its shape as it is taken.
class Section {
 public:
  Section(const Value& table, std::string_view shape, std::string where) : table_(&table), where_(std::move(where)) {
    if (is_given()) check_shape(table, shape, where_);
  }

  bool is_given() const { return table_->kind() != Value::Kind::null; }
  const Value& operator[](std::string_view key) const { return (*table_)[key]; }
  Section section(const std::string& key, std::string_view shape) const {
    return {(*this)[key], shape, format("{}, {}", where_, key)};
  }
  std::vector<Section> rows(const std::string& key, std::string_view shape) const {
    std::vector<Section> all;
    for (const Value& row : (*this)[key].items())
      all.emplace_back(row, shape, format("{}, {} {}", where_, key, all.size() + 1));
    return all;
  }
  catalog::Span span(const std::string& key) const {
    const Value::List& ends = (*this)[key].items();
    if (ends.size() != 2) throw Error(format("{}: {} must be a first and a last version", where_, key));
    return {ends[0].version(), ends[1].version()};
  }

 private:
  const Value* table_;
  std::string where_;
};

Description::Messages read_messages(const Section& top) {
  const Section table = top.section("messages",
                                    "gpu_failure? cudnn_refusal? compile_failure? numpy_failure? without_cuda? "
                                    "load_failure? import_failure? no_build? cpu_build? other_host?");
  Description::Messages messages;
  const auto take = [&](std::string_view key, std::string& message) {
    if (!table[key].text().empty()) message = table[key].text();
  };
  take("gpu_failure", messages.gpu_failure);
  take("cudnn_refusal", messages.cudnn_refusal);
  take("compile_failure", messages.compile_failure);
  take("without_cuda", messages.without_cuda);
  take("numpy_failure", messages.numpy_failure);
  take("load_failure", messages.load_failure);
  take("import_failure", messages.import_failure);
  take("no_build", messages.no_build);
  take("cpu_build", messages.cpu_build);
  take("other_host", messages.other_host);
  return messages;
}

Description::Extensions read_extensions(const Section& top) {
  const Section table =
      top.section("extensions", "symbols:texts abi_library? on_index:texts? on_pypi:texts? need_gpu_build:tables?");
  Description::Extensions extensions{top["companions"].texts(), table["symbols"].texts(), table["abi_library"].text(),
                                     table["on_index"].texts(), table["on_pypi"].texts()};
  for (const Section& row : table.rows("need_gpu_build", "name consequence"))
    extensions.need_gpu_build.emplace_back(row["name"].text(), row["consequence"].text());
  return extensions;
}

std::optional<Description::SameVersion> read_same_version(const Section& top) {
  const Section table =
      top.section("same_version", "as declared_by? distributions:texts consequence advice install:texts");
  if (!table.is_given()) return std::nullopt;
  return {{table["as"].text(), table["declared_by"].text(), table["distributions"].texts(), table["consequence"].text(),
           table["advice"].text(), table["install"].texts()}};
}

std::vector<Description::Clash> read_clashes(const Section& top) {
  std::vector<Description::Clash> clashes;
  for (const Section& row : top.rows("clashes", "library version symbol consequence import_first fatal:table?")) {
    const Section fatal = row.section("fatal", "module requirement comes_with");
    clashes.push_back({row["library"].text(), row["version"].text(), row["symbol"].text(), row["consequence"].text(),
                       row["import_first"].text(), fatal["module"].text(), fatal["requirement"].text(),
                       fatal["comes_with"].text()});
  }
  return clashes;
}

Description::Builds read_builds(const Section& top, const std::string& name) {
  const Section table =
      top.section("builds",
                  "official:tables? libraries:tables? brings_libraries:flag? others:tables? conda? index? "
                  "jetson:tables? indexed:tables? misses_wheels:texts? misses_wheels_advice? from_source:table?");
  Description::Builds builds{.brings_libraries = table["brings_libraries"].flag(),
                             .conda = table["conda"].text(),
                             .index = table["index"].text(),
                             .misses_wheels = table["misses_wheels"].texts(),
                             .misses_wheels_advice = table["misses_wheels_advice"].text(),
                             .from_source = table["from_source"]};
  table.section("from_source", "when:texts? unless:texts?");
  for (const Section& row : table.rows("indexed", "from:version cudas:texts architectures"))
    builds.indexed.push_back({row["from"].version(), row.span("cudas"), row["architectures"].text()});
  for (const Section& row : table.rows("official", "from:version cuda:version? cudnn:version?"))
    builds.official.push_back({row["from"].version(), row["cuda"].version(), row["cudnn"].version()});
  for (const Section& row : table.rows("libraries", "stem from:version? before:version?"))
    builds.libraries.push_back({row["stem"].text(), row["from"].version(), row["before"].version()});
  for (const Section& row : table.rows("others", "cuda:version gpus:texts install:texts index? python:version")) {
    builds.others.push_back({row["cuda"].version(), row.span("gpus"), row["install"].texts(), row["index"].text(),
                             row["python"].version()});
  }
  for (const Section& row : table.rows("jetson", "l4t:texts name? python:texts? folder? index?")) {
    const std::string& wheel = row["name"].text().empty() ? name : row["name"].text();
    const auto pythons = catalog::rows(row["python"], [](const Value& item) { return item.version(); });
    builds.jetson.push_back({row.span("l4t"), wheel, pythons, row["folder"].text(), row["index"].text()});
  }
  return builds;
}

Description::Windows read_windows(const Section& top) {
  const Section table = top.section("windows", "cpu_only_from:version? no_cuda_from:version? last:table?");
  Description::Windows windows{table["cpu_only_from"].version(), table["no_cuda_from"].version(), std::nullopt};
  const Section last =
      table.section("last", "title version:version python:version cuda:version install:texts uninstall:texts in_vain");
  if (last.is_given()) {
    windows.last = {last["title"].text(),   last["version"].version(), last["python"].version(),
                    last["cuda"].version(), last["install"].texts(),   last["uninstall"].texts(),
                    last["in_vain"].text()};
  }
  return windows;
}

}  // namespace

Description Description::parse(const std::string& name, const Value& table) {
  const std::string file = format("data/packages/{}.toml", name);
  const Section top(table, top_shape, file);
  const Section load = top.section("load", "linux:tables windows:tables?");
  top.section("snapshot", "variables:texts? compared_variables:texts? public_folders:texts? text:tables?")
      .rows("text", "files:texts keep:all? lines:texts? except:texts? phrases:texts? tail? cut? edition:number");
  Description description{.name = name,
                          .markers = top["markers"].texts(),
                          .folder = top["folder"].text(),
                          .distributions = top["distributions"].texts(),
                          .module = top["module"].text().empty() ? replace_all(name, "-", "_") : top["module"].text(),
                          .host = top["host"].text(),
                          .uses = top["uses"].texts(),
                          .assumed_version = top["assumed_version"].version(),
                          .is_primary = top["is_primary"].flag(),
                          .on_demand = top["on_demand"].flag(),
                          .is_framework = top["is_framework"].flag(),
                          .vital_files = top["vital_files"].texts(),
                          .cudnn_rules = top["cudnn_rules"].items(),
                          .read = top["read"].items(),
                          .linux_load = load["linux"].items(),
                          .windows_load = load["windows"].items(),
                          .messages = read_messages(top),
                          .compiles = top["compiles"],
                          .extensions = read_extensions(top),
                          .same_version = read_same_version(top),
                          .clashes = read_clashes(top),
                          .builds = read_builds(top, name),
                          .windows = read_windows(top),
                          .snapshot = top["snapshot"],
                          .probe = top.section("probe", "script")["script"].text()};
  Strings others = description.uses;
  if (!description.host.empty()) others.push_back(description.host);
  for (const std::string& other : others) {
    if (catalog::package_called(other) != other) throw Error(format("{}: {} has no description", file, other));
  }
  return description;
}

std::optional<Description::OfficialBuild> Description::official_build(const Version& version) const {
  OfficialBuild found;
  for (const OfficialBuild& build : builds.official) {
    if (build.from <= version) found = build;
  }
  return found.cuda ? std::optional(found) : std::nullopt;
}

Strings Description::stems_loaded_by(const Version& version) const {
  Strings stems;
  for (const Library& library : builds.libraries) {
    if (version >= library.from && (!library.before || version < library.before)) stems.push_back(library.stem);
  }
  return stems;
}

bool Description::is_cpu_only_on_windows(const Version& version) const {
  return windows.cpu_only_from && windows.cpu_only_from <= version;
}

bool Description::has_no_cuda_on_windows(const Version& version) const {
  return windows.no_cuda_from && windows.no_cuda_from <= version;
}

std::string Description::index_of(std::string_view version) const {
  const std::string_view label = after(version, "+");
  return builds.index.empty() || label.empty() ? "" : format("{}/{}", builds.index, label);
}

const Description& description_of(std::string_view name) {
  static const Description none;
  static std::map<std::string, Description, std::less<>> parsed;
  if (const auto found = parsed.find(name); found != parsed.end()) return found->second;
  if (name.empty() || catalog::package_called(name) != name) return none;
  const std::string key(name);
  return parsed.emplace(key, Description::parse(key, catalog::table("packages/" + key))).first->second;
}

}  // namespace cuwhy
