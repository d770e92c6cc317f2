#include "logs/confirm.h"

#include "base/format.h"
#include "base/path.h"
#include "catalog/libraries.h"
#include "checks/support/jetson.h"
#include "repair/planner.h"
#include "scenario/scenario.h"

namespace cuwhy {
namespace {

Strings values_of(const Clues& clues, const std::string& name) {
  return clues.values.contains(name) ? clues.values.at(name) : Strings{};
}

bool names_library(const Finding& finding, const std::string& library) {
  const auto is_it = [&](const std::string& name) {
    return lower(name) == lower(library) || library.starts_with(name + ".");
  };
  return is_it(finding.library) || std::ranges::any_of(finding.remedies.libraries().wanted, is_it) ||
         std::ranges::any_of(finding.chain, [&](const ChainStep& link) { return is_it(link.name); });
}

/// The files may show a more exact cause than the log could: a dangling link behind "cannot open".
bool accounts_for(const Finding& finding, const LogError& error) {
  if (finding.severity == Severity::note) return false;
  if (std::ranges::any_of(error.libraries, [&](const std::string& name) { return names_library(finding, name); }))
    return true;
  const bool is_general = finding.library.empty() || finding.layer == Layer::gpu;
  return error.may_have_cause(finding.code) && (error.libraries.empty() || is_general);
}

/// Whether the diagnosis would have shown this cause, so that its silence rules it out.
bool was_checked(Code code, const LogError& error, const Diagnosis& diagnosis) {
  // The library that the log names may be one that another process's cuDNN asked for.
  if (is_about_cudnn(code) && !error.libraries.empty()) return false;
  return diagnosis.would_have_found(code);
}

void set_status(LogError& error, Code code, Status status) {
  for (Cause& candidate : error.causes) {
    if (candidate.code == code) candidate.status = status;
  }
}

/// For a library that no finding is about: where it loads from, or else where it lies.
void look_for_library(LogError& error, const Context& context) {
  const std::string& name = error.libraries.front();
  std::string file;
  for (const LoadedPackage& loaded : context.packages) {
    if (const ObjectId id = loaded.graph().find(name); id != no_object) file = loaded.graph().objects[id].path;
  }
  std::optional<Process> process;
  if (file.empty()) process = bare_process(*context.machine);
  if (process) {
    if (const ObjectId id = process->open(name, {.mode = DllMode::standard}); id != no_object)
      file = process->graph().objects[id].path;
  }
  if (!file.empty()) {
    set_status(error, Code::library_missing, Status::ruled_out);
    error.details.push_back(
        format("Here it is found, as {}. Either that has changed since, or the program ran with other variables; for a "
               "running one, give --pid.",
               file));
    return;
  }
  Strings copies = context.machine->library_index().copies(name);
  std::erase_if(copies,
                [&](const std::string& copy) { return !context.files().is_file(copy) || contains(copy, "/stubs/"); });
  // Only NVIDIA's libraries are indexed, and one for the driver says too little of why it is absent.
  if (!catalog::library(name) || catalog::group_of(name) == catalog::Group::driver) return;
  // A cuDNN for another CUDA also asks for what is not here, so where that is the likelier cause this confirms nothing.
  if (!is_about_cudnn(error.causes.front().code))
    set_status(error, copies.empty() ? Code::library_missing : Code::library_not_on_path, Status::confirmed);
  set_status(error, copies.empty() ? Code::library_not_on_path : Code::library_missing, Status::ruled_out);
  error.details.push_back(copies.empty()
                              ? format("{} is in none of the places where CUDA is usually installed here.", name)
                              : format("It is here, off the loader's path: {}.", copies.front()));
}

/// A desktop's driver would break a Jetson, and another release's libraries do not run on it.
void advise_for_jetson(Explanation& explanation, const Jetson& jetson) {
  const std::string contents = jetson.contents().empty() ? "" : ", which has " + jetson.contents();
  const std::string advice = format(
      "Use a build for {}{}, or flash the JetPack that this build is for. Never install a desktop driver on a Jetson.",
      jetson.title(), contents);
  for (LogError& error : explanation.errors) {
    const bool is_nvidias = !error.libraries.empty() && catalog::library(error.libraries.front()) != nullptr;
    for (Cause& candidate : error.causes) {
      if (candidate.code == Code::driver_too_old || candidate.code == Code::driver_missing) candidate.advice = advice;
      if (candidate.code == Code::library_missing && is_nvidias)
        candidate.advice = "If it is of this JetPack, install nvidia-jetpack with apt. " + advice;
    }
  }
}

}  // namespace

std::string environment_of_log(const Clues& clues, const Files& files) {
  for (const std::string& site : values_of(clues, "site")) {
    if (!files.is_recorded(site)) continue;
    std::string prefix = path::parent(path::parent(files.is_windows() ? files.tidy(site) : path::parent(site)));
    if (files.is_folder(site) && (files.exists(prefix + "/pyvenv.cfg") || files.exists(prefix + "/conda-meta")) &&
        !interpreter_in(files, prefix).empty())
      return prefix;
  }
  return "";
}

std::string sign_of_other_machine(const Clues& clues, const Machine& machine) {
  const Files& files = machine.files();
  if (has(clues.ids, "windows") && !files.is_windows()) return "it is from Windows";
  for (const std::string name : {"site", "home"}) {
    const Strings places = values_of(clues, name);
    const auto is_absent = [&](const std::string& place) {
      return files.is_recorded(place) && files.resolve(place).fault == Resolved::Fault::missing;
    };
    // A home folder alone may be that of whoever built a package.
    const bool decides = !places.empty() && (name == "site" || values_of(clues, "site").empty());
    if (decides && std::ranges::all_of(places, is_absent)) return format("there is no {} here", places.front());
  }
  const Hardware& hardware = machine.hardware();
  const Version driver = Version::parse(clues.first("driver"));
  if (hardware.gpus.empty() && (driver || has(clues.ids, "gpu-seen"))) return "it shows a GPU, and there is none here";
  if (driver && hardware.module_version && driver != hardware.module_version && !machine.assumed().driver)
    return format("it shows driver {}, and this machine runs {}", driver, hardware.module_version);
  return "";
}

void confirm(Explanation& explanation, const Diagnosis& diagnosis) {
  explanation.asked = Explanation::Asked::yes;
  Strings used;
  for (LogError& error : explanation.errors) {
    if (error.severity == Severity::note) continue;
    bool is_accounted_for = false;
    for (const Finding& finding : diagnosis.findings) {
      if (!accounts_for(finding, error)) continue;
      is_accounted_for = true;
      set_status(error, finding.code, Status::confirmed);
      if (!has(used, finding.key())) error.proofs.push_back(finding);
      add_once(used, finding.key());
    }
    for (Cause& candidate : error.causes) {
      if (candidate.status == Status::open && was_checked(candidate.code, error, diagnosis))
        candidate.status = Status::ruled_out;
    }
    if (!is_accounted_for && !error.libraries.empty()) look_for_library(error, diagnosis.context);
    // Confirmed causes first, and those that are ruled out last.
    std::ranges::stable_sort(error.causes, {}, [](const Cause& each) {
      return std::pair(each.status != Status::confirmed, each.status == Status::ruled_out);
    });
  }
  std::ranges::stable_sort(explanation.errors, {}, [](const LogError& each) {
    return std::pair(each.severity, each.proofs.empty() || each.proofs.front().severity != Severity::error);
  });
  append(explanation.remarks, diagnosis.skipped_sentences());
  if (const auto jetson = own_jetson(*diagnosis.context.machine)) advise_for_jetson(explanation, *jetson);
  Strings others;
  for (const Finding& finding : diagnosis.findings) {
    if (finding.severity == Severity::error && !has(used, finding.key())) others.push_back(name_of(finding.code));
  }
  if (!others.empty())
    explanation.remarks.push_back(format("cuwhy check finds {} that this output does not show: {}.",
                                         counted(others.size(), "error"), listed(others)));
}

void confirm_and_plan(Explanation& explanation, const Diagnosis& diagnosis, const Target& target) {
  confirm(explanation, diagnosis);
  if (std::ranges::any_of(explanation.errors, [](const LogError& each) { return !each.proofs.empty(); }))
    explanation.plans = best_fixes(diagnosis, target);
}

}  // namespace cuwhy
