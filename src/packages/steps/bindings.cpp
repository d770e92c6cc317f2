// A description has no `if` and no null. A name stands for a list of texts, which is empty while nothing is known, and
// a text that uses an empty name is left out. So "{env:CUDA_HOME}/lib" is simply absent where that variable is not set,
// and "{sites}/nvidia" is one path for each site folder. What is filled in is never read as a pattern again.
#include "packages/steps/bindings.h"

#include "base/format.h"
#include "base/json.h"
#include "base/path.h"
#include "base/records.h"
#include "catalog/libraries.h"
#include "packages/target.h"

namespace cuwhy {
namespace {

bool is_given(const Value& value) { return value.kind() != Value::Kind::null; }

std::string nvcc_root(const Files& files) {
  const std::string nvcc = files.which("nvcc");
  return nvcc.empty() ? "" : path::parent(path::parent(nvcc));
}

Strings apply_filter(std::string_view filter, const std::string& value, const std::string& site) {
  if (filter == "major") return {Version::parse(value).first(1).text()};
  if (filter == "digits") return {replace_all(value, ".", "")};
  if (filter == "dotted") return {dotted_version(value).text()};
  if (filter == "suffix") return {catalog::suffix_of(value).text()};
  if (filter == "relative") return {value.starts_with(site) ? value.substr(site.size()) : value};
  if (filter == "items") return words(value, ",");
  return {value};
}

}  // namespace

const Strings& Bindings::built_in_names() {
  static const Strings names{"site",  "sites",     "path",          "version",   "distribution", "dist_info", "cuda",
                             "cudnn", "libraries", "architectures", "host_cuda", "host_version", "nvcc_root"};
  return names;
}

const Strings& Bindings::filter_names() {
  static const Strings names{"major", "digits", "dotted", "suffix", "relative", "items"};
  return names;
}

void Bindings::set(const std::string& name, Strings values) {
  std::erase(values, "");
  if (!values.empty()) values_[name] = std::move(values);
}

Strings Bindings::lookup(std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  const Package& package = *package_;
  if (name.starts_with("env:")) return {files().value_of(std::string(after(name, ":")))};
  if (name == "site") return {package.site};
  if (name == "sites") return reader_.machine.site_folders();
  if (name == "path") return {package.path};
  if (name == "version") return {package.version};
  if (name == "distribution" && package.distribution) return {package.distribution->name};
  if (name == "dist_info" && package.distribution) return {package.distribution->folder};
  if (name == "cuda") return {package.cuda.value.text()};
  if (name == "cudnn") return {package.cudnn.value.text()};
  if (name == "libraries") return package.libraries;
  if (name == "architectures") return texts_of(package.architectures);
  if (name == "nvcc_root") return {nvcc_root(files())};
  if (!name.starts_with("host_")) return {};
  const std::optional<Package> host = find_described(reader_.machine, package.host);
  if (!host) return {};
  return {name == "host_cuda" ? host->cuda.value.text() : std::string(before(host->version, "+"))};
}

Strings Bindings::filtered(std::string_view reference) const {
  Strings results;
  for (const std::string& value : lookup(before(reference, "|"))) {
    if (!value.empty()) append(results, apply_filter(after(reference, "|"), value, package_->site));
  }
  std::erase(results, "");
  return results;
}

Strings Bindings::substituted(std::string_view pattern) const {
  if (!contains(pattern, "{")) return {std::string(pattern)};
  const std::string_view head = before(pattern, "{");
  const Strings tails = substituted(after(pattern, "}"));
  Strings texts;
  for (const std::string& value : filtered(before(after(pattern, "{"), "}"))) {
    for (const std::string& tail : tails) {
      const bool doubles_slash = value.ends_with('/') && tail.starts_with('/');
      texts.push_back(format("{}{}{}", head, value, tail.substr(doubles_slash ? 1 : 0)));
    }
  }
  return texts;
}

Strings Bindings::expand(std::string_view pattern) const {
  if (pattern.empty()) return {};
  Strings texts = substituted(pattern);
  if (contains(pattern, "/..")) std::ranges::transform(texts, texts.begin(), path::normalize);
  return texts;
}

Strings Bindings::expand_all(const Value& patterns) const {
  Strings texts;
  for (const Value& pattern : patterns.items()) append(texts, expand(pattern.text()));
  return texts;
}

std::string Bindings::text(std::string_view pattern) const {
  const Strings texts = expand(pattern);
  return texts.empty() ? "" : texts.front();
}

Strings Bindings::paths(std::string_view pattern) const {
  const Strings folders = pattern.starts_with('/') ? Strings{"/"} : substituted(before(pattern, "/"));
  const Strings tails = substituted(after(pattern, "/"));
  Strings found;
  for (const std::string& folder : folders) {
    for (const std::string& tail : tails) {
      if (!tail.empty() || files().exists(folder)) append(found, files().glob(folder, tail));
    }
  }
  return found;
}

Strings Bindings::all_paths(const Value& patterns) const {
  Strings found;
  for (const Value& pattern : patterns.items()) append(found, paths(pattern.text()));
  return found;
}

bool Bindings::holds_of_package(const Value& condition) const {
  const Package& package = *package_;
  for (const auto& [key, value] : condition.entries()) {
    const auto is_set = [&](const Value& name) { return !filtered(name.text()).empty(); };
    if (key == "set" && !std::ranges::all_of(value.items(), is_set)) return false;
    if (key == "text" && !matches_any(condition["matches"].texts(), text(value.text()))) return false;
    if (key == "backend" && package.backend != backend_named(value.text())) return false;
    if (key == "platform" && package.platform != platform_named(value.text())) return false;
    if (key == "machine" && reader_.machine.platform() != platform_named(value.text())) return false;
    if (key == "from" && package.release() < value.version()) return false;
    if (key == "before" && package.release() >= value.version()) return false;
  }
  return true;
}

bool Bindings::holds_of_files(const Value& condition) const {
  const auto path_at = [&](std::string_view key) { return text(condition[key].text()); };
  const auto has_match = [&](const Value& pattern) { return !paths(pattern.text()).empty(); };
  if (is_given(condition["installed"]) && !reader_.machine.distribution(condition["installed"].text())) return false;
  if (is_given(condition["beside"]) && !reader_.distribution({condition["beside"].text()})) return false;
  if (is_given(condition["unpacked"]) && !reader_.is_cheap(path_at("unpacked"))) return false;
  if (is_given(condition["exists"]) && std::ranges::none_of(condition["exists"].items(), has_match)) return false;
  if (is_given(condition["binary"]) && !files().binary(path_at("binary"))) return false;
  if (is_given(condition["gpu_code"])) {
    const BinaryPtr binary = files().binary(path_at("gpu_code"));
    if (!binary || !binary->header().has_gpu_code) return false;
  }
  const std::string& phrase = condition["contains"].text();
  return phrase.empty() || contains(files().text_with(path_at("file"), phrase), phrase);
}

// Files are asked last, so that a step which does not apply costs no system call.
bool Bindings::holds(const Value& condition) const { return holds_of_package(condition) && holds_of_files(condition); }

bool Bindings::allows(const Step& step) const {
  if (is_given(step["when"]) && !holds(step["when"])) return false;
  return !is_given(step["unless"]) || !holds(step["unless"]);
}

Backend backend_named(std::string_view name) {
  if (name == "cuda") return Backend::cuda;
  if (name == "cpu") return Backend::cpu;
  return name == "other_gpu" ? Backend::other_gpu : Backend::unknown;
}

catalog::Platform platform_named(std::string_view name) {
  return name == "windows" ? catalog::Platform::windows : catalog::Platform::gnu_linux;
}

Version dotted_version(std::string_view digits) {
  const Version number = Version::parse(digits);
  return number ? Version{number.major() / 10, number.major() % 10} : Version{};
}

void set_name(Bindings& names, const Step& step) { names.set(step["as"].text(), names.expand_all(step["to"])); }

void read_value(Bindings& names, const Step& step) {
  const std::string file = names.text(step["file"].text());
  const std::string& key = step["key"].text();
  const std::string& form = step["format"].text();
  const auto text_with = [&](const std::string& line) { return names.files().text_with(file, line); };
  std::string value;
  if (form == "macro") {
    value = records::macro(text_with(format("#define {} 1", key)), key);
  } else if (form == "json") {
    value = parse_json_members(text_with(format(R"({{"{}": "1"}})", key)), {key})[key].text();
  } else if (form == "phrase") {
    value = Version::parse(after(text_with(key + "1"), key)).text();
  } else if (form == "pair") {
    value = records::python_value(text_with(format(R"({{"{}", "1"}})", key)), key);
  } else {
    value = records::python_value(text_with(format("{} = 1", key)), key);
  }
  names.set(step["as"].text(), {value});
}

}  // namespace cuwhy
