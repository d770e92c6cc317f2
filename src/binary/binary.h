#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>

#include "base/lazy.h"
#include "binary/facts.h"
#include "binary/object_file.h"
#include "catalog/marks.h"

namespace cuwhy {

/// Everything that cuwhy knows of one program or library. Each part is read on first use, and damage
/// found that late reads as an empty answer. A snapshot overrides every virtual member, so a new fact needs a place in
/// snapshot/description.h too.
class Binary {
 public:
  /// `name` picks the catalog's way to read a version when the file has no SONAME.
  Binary(std::unique_ptr<Ranges> ranges, std::string_view name);
  /// A file known only by description, such as one that a plan would install.
  Binary(Header header, Literals literals, Release release);
  Binary(const Binary&) = delete;
  Binary& operator=(const Binary&) = delete;
  virtual ~Binary() = default;

  const Header& header() const { return header_; }
  /// Then other threads may call imports(), defines() and expect_lookups().
  bool is_mapped() const { return file_ && ranges_->is_in_memory(); }
  virtual const std::vector<Import>& imports() const;
  /// False for a described file and for one inside an archive; then defines() always says yes.
  virtual bool knows_exports() const { return file_ && !ranges_->is_sequential(); }
  virtual bool defines(const Import& symbol) const;
  /// A hint that defines() will next be asked for some of these, at most `lookups_at_once`.
  void expect_lookups(std::span<const Import> symbols) const;
  /// Every name that defines() may say yes to; nothing if they cannot be listed.
  std::optional<Strings> exported_names() const;
  virtual Binding binding(const Import& symbol) const;
  /// "OTHER.function" if a DLL passes this export on to another; else empty.
  virtual std::string forwarder(const Import& symbol) const;
  /// The header's flag is also set by reaching into another library's static TLS, as for errno.
  virtual bool uses_own_static_tls() const;
  /// Whether it calls its own exports through the loader, so that another file's may win. -Bsymbolic ends that.
  virtual bool looks_up_own_functions() const;

  virtual const Literals& literals() const;
  /// A hint that they will be asked for. A long search then starts on another thread.
  void expect_literals() const;
  /// The same, or only the first of them if they suffice. Valid until the next call.
  const Literals& literals_until(const Suffices& suffices) const;
  virtual const Release& release() const;
  virtual const VersionInfo& version_info() const;
  virtual const BuildConstants& build_constants() const;
  virtual const GpuCode& gpu_code() const;
  virtual const LoaderTraits& loader_traits() const;

 private:
  const catalog::VersionMarks* marks() const;
  const Located* located(const std::string& symbol) const;
  Version read_number(const std::string& function, bool stored, const catalog::Numbering& numbering) const;
  Version read_variable(const std::string& symbol) const;
  Strings literal_marks() const;
  Literals search_literals(const Suffices& suffices) const;
  Release read_release() const;
  void read_stream_once() const;

  std::unique_ptr<Ranges> ranges_;
  std::unique_ptr<ObjectFile> file_;
  Header header_;
  std::string name_;
  Lazy<const catalog::VersionMarks*> marks_;
  mutable std::map<std::string, std::optional<Located>> located_;
  mutable bool stream_read_ = false;
  SharedLazy<std::vector<Import>> imports_;
  Lazy<Literals> literals_;
  mutable Literals first_literals_;
  Lazy<Release> release_;
  Lazy<VersionInfo> version_info_;
  Lazy<BuildConstants> build_constants_;
  Lazy<GpuCode> gpu_code_;
  Lazy<LoaderTraits> loader_traits_;
  mutable std::future<Literals> expected_literals_;  ///< The last member, so that its thread ends first.
};

using BinaryPtr = std::shared_ptr<const Binary>;

}  // namespace cuwhy
