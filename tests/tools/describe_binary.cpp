// Prints all that the binary readers say of each file, as a JSON list, for tests that compare it with a judge.
//   describe_binary [--stream] FILE...
// The lines of FILE.ask, if there is one, are looked up among its exports.
#include <cstdio>
#include <fstream>

#include "base/json.h"
#include "base/path.h"
#include "binary/binary.h"
#include "binary/stream_ranges.h"

namespace cuwhy {
namespace {

class FileStream : public Stream {
 public:
  explicit FileStream(const std::string& file) : in_(file, std::ios::binary) {}
  void read(char* buffer, std::size_t size) override {
    if (!in_.read(buffer, static_cast<std::streamsize>(size))) throw Error("read past the end");
  }

 private:
  std::ifstream in_;
};

Value exports_asked_of(const Binary& binary, const std::string& questions) {
  Value::Map found;
  std::ifstream in(questions);
  for (std::string name; binary.knows_exports() && std::getline(in, name);) {
    if (binary.defines(Import::of(name))) found.emplace_back(name, binary.forwarder(Import::of(name)));
  }
  return found;
}

Value::Map described(const Binary& binary, const std::string& file) {
  const Header& header = binary.header();
  const Value imports = Value::each(binary.imports(), [&](const Import& symbol) {
    return Strings{std::string(symbol.file), std::string(symbol.name),
                   binary.binding(symbol) == Binding::at_load ? "linked" : "late"};
  });
  const Value gpu_code = Value::each(binary.gpu_code().counts, [](const GpuCode::Count& count) {
    return Value::List{count.architecture.text(), count.entries};
  });
  return {{"damage", header.damage.value_or(Damage{}).reason},
          {"cpu", header.cpu.name()},
          {"is_library", header.kind == ObjectKind::library},
          {"soname", header.soname},
          {"needed", header.needed},
          {"delay_loaded", header.delay_loaded},
          {"imports", imports},
          {"exports", exports_asked_of(binary, file + ".ask")},
          {"names", binary.literals().library_names},
          {"version", binary.release().version},
          {"cuda", binary.release().cuda},
          {"file_version", binary.version_info().file},
          {"product_version", binary.version_info().product},
          {"description", binary.version_info().description},
          {"gpu_code", gpu_code}};
}

Value describe(const std::string& file, bool as_stream) {
  const auto size = static_cast<std::size_t>(std::ifstream(file, std::ios::binary | std::ios::ate).tellg());
  if (!as_stream) {
    std::string bytes(size, '\0');
    FileStream(file).read(bytes.data(), size);
    return described(Binary(std::make_unique<Ranges>(bytes), path::name(file)), file);
  }
  auto ranges = std::make_unique<StreamRanges>(size, [&] { return std::make_unique<FileStream>(file); });
  const StreamRanges& stream = *ranges;
  const Binary binary(std::move(ranges), path::name(file));
  Value::Map answers = described(binary, file);
  answers.emplace_back("passes", stream.passes());
  return answers;
}

}  // namespace
}  // namespace cuwhy

int main(int count, char** arguments) {
  const cuwhy::Strings words(arguments + 1, arguments + count);
  const bool as_stream = cuwhy::has(words, "--stream");
  cuwhy::Value::List all;
  for (const std::string& file : words) {
    if (file != "--stream") all.push_back(cuwhy::describe(file, as_stream));
  }
  std::puts(cuwhy::json_text(all).c_str());
}
