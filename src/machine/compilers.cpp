#include "machine/compilers.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/embedded.h"

namespace cuwhy {

CompilerBounds bounds_in(const Files& files, const std::string& headers, std::string_view complaint,
                         std::string_view macro) {
  std::string text;
  for (const std::string_view name : {"crt/host_config.h", "host_config.h"})
    text += headers.empty() ? "" : files.text(path::join(headers, name));
  const std::size_t error = text.find(complaint);
  const std::size_t start = error == std::string::npos ? error : text.rfind("#if", error);
  if (start == std::string::npos) return {};
  CompilerBounds bounds;
  for (const std::string& term : words(join(words(before(text.substr(start + 3), "\n")), ""), "|&()")) {
    const std::string_view test = after(term, macro);
    const int number = Version::parse(trim(test, "<>=")).major();
    if (test.starts_with('>')) bounds.highest = test.starts_with(">=") ? number - 1 : number;
    if (test.starts_with('<')) bounds.lowest = test.starts_with("<=") ? number + 1 : number;
  }
  return bounds;
}

CompilerBounds gcc_bounds(const Files& files, const std::string& headers, const Version& cuda) {
  CompilerBounds bounds = bounds_in(files, headers, "unsupported GNU version", "__GNUC__");
  if (bounds.highest != 0) return bounds;
  for (const Value& row : catalog::table("builds")["compilers"]["newest_gcc"].items()) {
    if (cuda >= row.items().at(0).version()) bounds.highest = row.items().at(1).version().major();
  }
  return bounds;
}

std::string Compiler::text() const { return format("{} {}", is_clang ? "clang" : "gcc", major); }

Compiler identify_compiler(const Files& files, const std::string& file, bool may_run) {
  const std::string real = files.real(file);
  const auto numbered = [](const std::string& name) {
    return Version::parse_whole(name.substr(name.rfind('-') + 1)).major();
  };
  Compiler compiler{file, numbered(path::name(real)), contains(path::name(real), "clang")};
  if (compiler.major == 0) compiler.major = numbered(path::name(file));
  if (compiler.major != 0) return compiler;
  const auto output = may_run ? files.source()->ask({files.absolute(file), "--version"}) : std::nullopt;
  const std::string banner(before(output.value_or(""), "\n"));
  compiler.is_clang = compiler.is_clang || contains(banner, "clang");
  compiler.major = Version::parse(after(banner, compiler.is_clang ? "version " : ") ")).major();
  if (compiler.major != 0 || compiler.is_clang) return compiler;
  // Several gcc can share a prefix; those with a number in their name account for their own folders.
  std::vector<int> majors;
  for (const std::string& folder : files.glob(path::parent(path::parent(real)), "lib/gcc/*/*")) {
    const int major = Version::parse(path::name(folder)).major();
    if (!files.exists(format("{}/gcc-{}", path::parent(real), major))) add_once(majors, major);
  }
  if (majors.size() == 1) compiler.major = majors.front();
  return compiler;
}

}  // namespace cuwhy
