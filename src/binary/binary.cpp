// The facts of a file, whatever its format. Libraries can have a gigabyte, so each fact reads only the ranges that it
// needs, when it is first asked for. Few of NVIDIA's libraries state their version in a header; data/marks.toml says
// for each which string, variable or function gives it away.
#include "binary/binary.h"

#include <system_error>

#include "base/bytes.h"
#include "base/limits.h"
#include "binary/constants.h"
#include "binary/fatbin.h"
#include "binary/literals.h"
#include "catalog/libraries.h"

namespace cuwhy {
namespace {

/// Linkers put the dynamic tables at the start of a file, and patchelf moves them to its end.
constexpr std::uint64_t stream_head = 24 * limits::mib;
constexpr std::uint64_t stream_tail = 16 * limits::mib;

template <class Read>
auto or_empty(Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const Malformed&) {
    return {};
  }
}

/// Reads "8_9_7_29_c3359" and "2.28.9+cuda13.0" alike.
Version dotted(std::string_view text) { return Version::parse(replace_all(text, "_", ".")); }

/// A file that is neither is judged as what its name claims, so that the damage is in the right loader's terms.
bool is_for_windows(Ranges& ranges, std::string_view name) {
  const std::string_view magic = ranges.peek({0, std::min<std::uint64_t>(ranges.size(), 4)});
  return magic.starts_with("MZ") || (magic != "\177ELF" && catalog::platform_of(name) == catalog::Platform::windows);
}

/// NVIDIA's toolkit and driver end their descriptions in ", Version 11.8.89", and their file version is another
/// number (6.14.11.*). Newer cuDNNs have only the file version, which must agree with their name.
Version version_in_resource(const VersionInfo& info, const std::string& name) {
  if (!info.description.starts_with("NVIDIA")) return {};
  const Version described = Version::parse(after(info.description, ", Version "));
  if (catalog::group_of(name) != catalog::Group::cudnn) return described;
  const Version version = described ? described : info.file;
  return version.major() == catalog::suffix_of(name).major() && !version.starts_with({6, 14}) ? version : Version{};
}

}  // namespace

Binary::Binary(std::unique_ptr<Ranges> ranges, std::string_view name) : ranges_(std::move(ranges)), name_(name) {
  const std::uint64_t size = ranges_->size();
  const bool small = size <= stream_head + stream_tail;
  ranges_->expect({0, small ? size : stream_head});
  if (!small) ranges_->expect({size - stream_tail, stream_tail});
  file_ = is_for_windows(*ranges_, name) ? read_pe(*ranges_) : read_elf(*ranges_);
  header_ = file_->header();
  if (!ranges_->is_sequential()) return;

  // The first pass over a stream has the tables in hand: take all that the second will need from them.
  imports();
  if (marks()) {
    for (const std::string& symbol : marks()->symbols()) located(symbol);
  }
  if (small) read_stream_once();
  ranges_->release();
}

Binary::Binary(Header header, Literals literals, Release release) : header_(std::move(header)) {
  literals_.set(std::move(literals));
  release_.set(release);
  version_info_.set({});
  build_constants_.set({});
  gpu_code_.set({});
  loader_traits_.set({});
}

const catalog::VersionMarks* Binary::marks() const {
  return marks_.get([&] {
    const catalog::VersionMarks* own = catalog::version_marks(header_.soname.empty() ? name_ : header_.soname);
    // Windows ignores the name inside a DLL, so builds leave odd ones there.
    return !own && header_.format == Format::pe ? catalog::version_marks(name_) : own;
  });
}

void Binary::read_stream_once() const {
  if (!ranges_ || !ranges_->is_sequential() || stream_read_) return;
  stream_read_ = true;
  for (const auto& [name, place] : located_) {
    if (place) ranges_->expect({place->extent.offset, std::min(place->extent.size, 16 * limits::kib)});
  }
  const auto data = file_->constant_data();
  const auto fatbins = file_->fatbins();
  if (!data.empty() && !fatbins.empty() && fatbins.front().offset < data.front().offset) gpu_code();
  literals();
  gpu_code();
  version_info();
  release();
  build_constants();
  ranges_->release();
}

const std::vector<Import>& Binary::imports() const {
  return imports_.get([&] { return file_ ? or_empty([&] { return file_->imports(); }) : std::vector<Import>{}; });
}

bool Binary::defines(const Import& symbol) const {
  return !knows_exports() || or_empty([&] { return file_->defines(symbol); });
}

void Binary::expect_lookups(std::span<const Import> symbols) const try {
  if (is_mapped()) file_->expect_lookups(symbols);
} catch (const Malformed&) {
  return;  // the lookups will meet the damage too
}

std::optional<Strings> Binary::exported_names() const {
  return file_ ? or_empty([&] { return file_->exported_names(); }) : std::nullopt;
}

Binding Binary::binding(const Import& symbol) const {
  return knows_exports() ? or_empty([&] { return file_->binding(symbol); }) : Binding::on_first_call;
}

std::string Binary::forwarder(const Import& symbol) const {
  return knows_exports() ? or_empty([&] { return file_->forwarder(symbol); }) : "";
}

const VersionInfo& Binary::version_info() const {
  if (header_.format == Format::pe) read_stream_once();
  return version_info_.get([&] { return or_empty([&] { return file_->version_info(); }); });
}

bool Binary::uses_own_static_tls() const {
  return knows_exports() && or_empty([&] { return file_->uses_own_static_tls(); });
}

bool Binary::looks_up_own_functions() const {
  return knows_exports() && or_empty([&] { return file_->looks_up_own_functions(); });
}

Strings Binary::literal_marks() const {
  Strings texts = marks() && !marks()->text.empty() ? Strings{marks()->text} : Strings{};
  if (catalog::may_use_numpy(name_)) texts.emplace_back(catalog::numpy_mark);
  return texts;
}

void Binary::expect_literals() const try {
  if (!is_mapped() || literals_.is_known() || expected_literals_.valid()) return;
  const std::vector<Extent> data = file_->constant_data();
  if (std::ranges::none_of(data, [](const Extent& each) { return each.size > 4 * limits::mib; })) return;
  // The search shares only the mapped bytes with this thread.
  expected_literals_ = std::async(read_literals, std::ref(*ranges_), data, header_.format, literal_marks(), Suffices{});
} catch (const std::system_error&) {
  return;  // without a thread, they are searched when they are asked for
}

Literals Binary::search_literals(const Suffices& suffices) const {
  Literals found = or_empty([&] {
    if (expected_literals_.valid()) return expected_literals_.get();
    return read_literals(*ranges_, file_->constant_data(), header_.format, literal_marks(), suffices);
  });
  // A PE file's tables lie among its strings.
  std::erase_if(found.library_names, [&](const std::string& name) {
    return header_.format == Format::pe &&
           (name == header_.soname || has(header_.needed, name) || has(header_.delay_loaded, name));
  });
  return found;
}

const Literals& Binary::literals() const {
  read_stream_once();
  return literals_.get([&] { return search_literals({}); });
}

const Literals& Binary::literals_until(const Suffices& suffices) const {
  const bool can_stop_early = is_mapped() && header_.format == Format::elf;
  if (!can_stop_early || literals_.is_known()) return literals();
  if (!suffices(first_literals_)) first_literals_ = search_literals(suffices);
  if (suffices(first_literals_)) return first_literals_;
  return literals_.get([&] { return first_literals_; });  // the search went to the end
}

const Release& Binary::release() const {
  read_stream_once();
  return release_.get([&] {
    Release found = marks() ? or_empty([&] { return read_release(); }) : Release{};
    if (found.version || header_.format != Format::pe || !catalog::library(header_.soname)) return found;
    found.version = version_in_resource(version_info(), header_.soname);
    if (marks() && marks()->numbering.is_cuda) found.version = found.cuda = found.version.first(2);
    return found;
  });
}

const BuildConstants& Binary::build_constants() const {
  read_stream_once();
  return build_constants_.get([&] {
    return or_empty([&] {
      BuildConstants constants;
      if (!marks()) return constants;
      for (const std::string& name : marks()->cudnn_checks) {
        if (const Located* function = located(name))
          append(constants.cudnn_checks, version_constants(*ranges_, *file_, *function));
      }
      if (marks()->returns_build_versions) constants.returned = returned_constants(*ranges_, *file_);
      return constants;
    });
  });
}

const GpuCode& Binary::gpu_code() const {
  if (header_.has_gpu_code) read_stream_once();
  return gpu_code_.get([&] { return or_empty([&] { return read_gpu_code(*ranges_, file_->fatbins()); }); });
}

const LoaderTraits& Binary::loader_traits() const {
  return loader_traits_.get(
      [&] { return or_empty([&] { return read_loader_traits(*ranges_, file_->constant_data()); }); });
}

const Located* Binary::located(const std::string& symbol) const {
  if (symbol.empty()) return nullptr;
  const auto [entry, is_new] = located_.try_emplace(symbol);
  std::optional<Located>& place = entry->second;
  if (is_new) place = or_empty([&] { return file_->locate(symbol); });
  return place ? &*place : nullptr;
}

/// Unknown unless the function holds exactly one plausible value.
Version Binary::read_number(const std::string& function, bool stored, const catalog::Numbering& numbering) const {
  const Located* place = located(function);
  if (!place) return {};
  std::vector<Version> plausible;
  for (const std::uint32_t number : (stored ? stored_constants : loaded_constants)(*ranges_, *file_, *place)) {
    if (const Version version = numbering.decode(number)) add_once(plausible, version);
  }
  // A PE export has no size, so later values may belong to the next function.
  const bool sure = plausible.size() == 1 || (header_.format == Format::pe && !plausible.empty());
  return sure ? plausible.front() : Version{};
}

Version Binary::read_variable(const std::string& symbol) const {
  const Located* place = located(symbol);
  if (!place || place->extent.size != 4) return {};
  const Bytes bytes(ranges_->peek(place->extent));
  return bytes.u8(2) == 0 ? Version{} : Version{bytes.u8(2), bytes.u8(1), bytes.u8(0)};
}

Release Binary::read_release() const {
  Release release;
  if (!marks()->text.empty()) {
    const auto version_in = [&](const std::string& text) { return dotted(after(text, marks()->text)); };
    const auto mark_in = [&](const Literals& found) {
      return find_where(found.marks, [&](const std::string& text) { return version_in(text).size() >= 2; });
    };
    if (const std::string* mark = mark_in(literals_until(mark_in)))
      release = {version_in(*mark), Version::parse(after(*mark, "+cuda"))};
  }
  for (const std::string& variable : marks()->variables) {
    if (!release.version) release.version = read_variable(variable);
  }
  if (!release.version) release.version = read_number(marks()->function, marks()->stores, marks()->numbering);
  if (!release.cuda) release.cuda = read_number(marks()->cuda_function, false, catalog::Numbering::cuda());
  if (!release.cuda && marks()->numbering.is_cuda) release.cuda = release.version;
  return release;
}

}  // namespace cuwhy
