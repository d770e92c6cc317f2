// Follows the stages, their variables, and the commands that install something. Nothing is run, so a script's work is
// unknown, and after one the lack of a tool proves nothing.
#include "stacks/formats/dockerfile.h"

#include "base/format.h"
#include "base/json.h"
#include "base/path.h"
#include "catalog/embedded.h"
#include "packages/cataloged.h"
#include "packages/target.h"
#include "stacks/completion.h"
#include "stacks/formats/docker_syntax.h"
#include "stacks/project_limits.h"

namespace cuwhy {
namespace {

const Value& system_names() { return catalog::table("stacks")["system"]; }

/// Where the arguments of `TOOL ... VERB` begin; zero if the command is not that.
std::size_t arguments_of(const Strings& command, const Strings& tools, const Strings& verbs) {
  const auto is_tool = [&](const std::string& word) { return matches_any(tools, path::name(word)); };
  const auto tool = std::ranges::find_if(command, is_tool);
  const auto verb = std::find_if(tool, command.end(), [&](const std::string& word) { return has(verbs, word); });
  const bool is_quoted = matches_any({"echo", "printf"}, command.front());
  return verb == command.end() || is_quoted ? 0 : static_cast<std::size_t>(verb - command.begin()) + 1;
}

/// The words of an instruction that is written as a JSON list, after its flags; else none.
Strings exec_form(std::string_view text) {
  Strings words;
  for (text = trim(text); text.starts_with("--"); text = trim(after(text, " "))) words.emplace_back(before(text, " "));
  const std::optional<Value> list = text.starts_with('[') ? parse_json(text) : std::nullopt;
  if (!list || list->items().empty()) return {};
  append(words, list->texts());
  return words;
}

class DockerfileReader {
 public:
  DockerfileReader(const ProjectFile& file, const Setting& setting, std::string context, Variables arguments)
      : file_(&file), setting_(setting), context_(std::move(context)), arguments_(std::move(arguments)) {
    setting_.take_python({}, false);
    setting_.glibc = {};
    if (setting_.platform == "windows") setting_.platform = "x86_64";
  }

  DockerStage read(const std::string& target) {
    for (const Instruction& instruction : instructions_of(*file_)) {
      if (instruction.keyword == "FROM" && !target.empty() && !stages_.empty() && stage().name == lower(target)) break;
      if (stages_.empty() && !has(Strings{"FROM", "ARG"}, instruction.keyword))
        file_->fail(instruction.line, format("{} comes before the first FROM", instruction.keyword));
      take(instruction);
    }
    if (stages_.empty()) file_->fail(0, "it has no FROM, and so is no Dockerfile");
    if (stage().image.is_known) stage().listing.base = stage().image.libraries;
    return stage();
  }

 private:
  DockerStage& stage() { return stages_.back(); }
  SourceLine at(std::size_t line) const { return {file_->path, 0, line}; }

  /// What a stage takes over from another counts again, since a few lines can double it many times.
  void count_words(std::size_t more) {
    words_ += more;
    check_count(file_->path, words_, limits::dockerfile_words, "words, with those that its stages inherit");
  }

  void count_inherited(const DockerStage& other) {
    count_words(other.listing.packages.size() + other.listing.gaps.size() + other.listing.contradictions.size() +
                other.variables.size() + other.system_packages.size() + other.builds_without_nvcc.size() +
                other.copies.size());
  }

  void take(const Instruction& instruction) {
    const bool is_global = stages_.empty() || instruction.keyword == "FROM";
    const std::string text = with_variables(instruction.text, is_global ? globals_ : stage().variables);
    filled_ += text.size();
    check_size(file_->path + ", with its variables filled in,", filled_, limits::dockerfile_filled);
    std::vector<ShellCommand> commands = shell_commands(text);
    if (const Strings list = exec_form(text); !list.empty()) commands = {{list, std::vector<std::size_t>(list.size())}};
    if (commands.empty()) return;
    for (const ShellCommand& command : commands) count_words(command.words.size());
    Strings words = commands.front().words;
    if (instruction.keyword == "FROM") begin_stage(words, instruction.line);
    if (instruction.keyword == "ARG") declare(words);
    if (instruction.keyword == "ENV") set_variables(words, instruction.line);
    if (instruction.keyword == "COPY" || instruction.keyword == "ADD") copy(words);
    if (instruction.keyword == "WORKDIR") stage().copies.change_folder(join(words, " "));
    if (instruction.keyword != "RUN") return;
    const std::size_t copy_count = stage().copies.size();
    folder_of_run_ = stage().copies.folder();
    for (const std::string& word : words) mount(word);
    is_conditional_ = false;
    for (const ShellCommand& command : commands) run(command, instruction.line);
    stage().copies.go_back(folder_of_run_, copy_count);
  }

  const DockerStage* stage_called(std::string_view name) const {
    if (const auto number = parse_number(name); number && *number < stages_.size()) return &stages_[*number];
    return find_where(stages_, [&](const DockerStage& each) { return !name.empty() && each.name == lower(name); });
  }

  void begin_stage(Strings words, std::size_t line) {
    std::erase_if(words, [](const std::string& each) { return each.starts_with("--"); });
    if (words.empty()) file_->fail(line, "FROM names no image");
    check_count(file_->path, stages_.size() + 1, limits::stages, "stages");
    DockerStage next{.image = BaseImage::named(words.front(), at(line)), .setting = setting_};
    next.listing = {.format = Listing::Format::dockerfile, .file = file_->path};
    if (next.image.python.size() > 1) next.setting.take_python(next.image.python, true);
    for (const Listed& listed : next.image.packages) next.listing.add(listed);
    next.may_have_any_package = !next.image.is_known;
    if (const DockerStage* parent = stage_called(words.front())) {
      count_inherited(*parent);
      next = *parent;
    }
    next.name = words.size() == 3 ? lower(words.back()) : "";
    stages_.push_back(std::move(next));
  }

  void declare(const Strings& words) {
    Variables& variables = stages_.empty() ? globals_ : stage().variables;
    for (const std::string& word : words) {
      const std::string name(before(word, "="));
      if (globals_.contains(name)) variables[name] = globals_[name];
      if (contains(word, "=")) variables[name] = after(word, "=");
      if (arguments_.contains(name)) variables[name] = arguments_[name];
    }
  }

  void set_variables(Strings words, std::size_t line) {
    if (!contains(words.front(), "=")) words = {words.front() + "=" + join({words.begin() + 1, words.end()}, " ")};
    for (const std::string& word : words) {
      stage().variables[std::string(before(word, "="))] = after(word, "=");
      stage().set_at[std::string(before(word, "="))] = at(line);
    }
  }

  void copy(Strings words) {
    const std::string* from = find_where(words, [](const std::string& each) { return each.starts_with("--from="); });
    const DockerStage* other = from ? stage_called(after(*from, "=")) : nullptr;
    if (other == &stage()) other = nullptr;
    if (other) count_inherited(*other);
    if (other) append(stage().builds_without_nvcc, other->builds_without_nvcc);
    const std::string all = join(words, " ");
    const bool is_from_context = from == nullptr;
    const bool keeps_parents = has(words, "--parents");
    if (from && contains(all, "/usr/local/cuda")) stage().image.is_known = false;
    if (other && matches_any({"*venv*", "*-packages*", "*conda*", "*/.local*", "* /install*"}, all)) {
      for (const Listed& listed : other->listing.packages) stage().listing.add(listed);
    }
    std::erase_if(words, [](const std::string& each) { return each.starts_with("--"); });
    for (std::size_t index = 0; index + 1 < words.size(); ++index) {
      const std::string destination = keeps_parents ? words.back() + "/" + path::parent(words[index]) : words.back();
      if (is_from_context || other) add_copy(other, words[index], destination);
    }
  }

  void add_copy(const DockerStage* from, const std::string& source, const std::string& destination) {
    if (!from) return stage().copies.add(source, destination);
    count_words(from->copies.size());
    stage().copies.add_from(from->copies, source, destination);
  }

  void mount(const std::string& word) {
    if (!word.starts_with("--mount=")) return;
    Variables settings{{"type", "bind"}, {"source", "."}};
    for (const std::string& each : split(after(word, "="), ",")) {
      const std::string key(before(each, "="));
      settings[key == "src" ? "source" : has(Strings{"dst", "destination"}, key) ? "target" : key] = after(each, "=");
    }
    const DockerStage* other = stage_called(settings["from"]);
    if (settings["type"] == "bind" && other != &stage() && (other || settings["from"].empty()))
      add_copy(other, settings["source"], settings["target"]);
  }

  void follow_folder(const Strings& words) {
    DockerCopies& copies = stage().copies;
    const bool moves = words.size() > 1 && has(Strings{"cd", "pushd"}, words[words.size() - 2]);
    if (words.back() == "popd" || (moves && words.back() == "-")) {
      copies.go_back(folder_of_run_, copies.size());
    } else if (moves) {
      copies.change_folder(words.back());
    }
    if (has(words, "clone") || has(words, "unzip") || has(words, "tar")) copies.note_download();
  }

  void run(const ShellCommand& command, std::size_t line) {
    const Strings& words = command.words;
    const std::string all = join(words, " ");
    follow_folder(words);
    if (has(words, "if") || has(words, "case")) is_conditional_ = true;
    if (has(words, "ln") && contains(all, "stubs/libcuda.so.1") && !stage().stub_link)
      stage().stub_link = at(line + command.lines.front());
    if (has(words, "rm") && contains(all, "stubs")) stage().stub_link.reset();
    if (const std::size_t script = arguments_of(words, {"bash", "sh"}, {"-c", "-lc", "-ec"});
        script != 0 && script < words.size()) {
      const std::string folder = stage().copies.folder();
      for (const ShellCommand& inner : shell_commands(words[script])) run(inner, line + command.lines.front());
      stage().copies.go_back(folder, stage().copies.size());
    } else if (const std::size_t gone = arguments_of(words, {"pip", "pip3*"}, {"uninstall"})) {
      for (std::size_t index = gone; index < words.size(); ++index)
        stage().listing.remove(normalized_name(words[index]));
    } else if (const std::size_t key = arguments_of(words, {"pip", "pip3*"}, {"set"});
               key != 0 && key + 1 < words.size()) {
      stage().variables["PIP_" + upper(replace_all(after(words[key], "."), "-", "_"))] = words[key + 1];
    } else if (const std::size_t first = arguments_of(words, {"pip", "pip3*"}, {"install"})) {
      run_pip(command, first, line);
    } else if (const std::size_t start =
                   arguments_of(words, system_names()["installers"].texts(), {"install", "create", "add"})) {
      const bool is_condas = matches_any({"*conda *", "*mamba *"}, all);
      for (std::size_t index = start; index < words.size(); ++index)
        install_in_system(words[index], at(line + command.lines[index]), is_condas);
    } else if (arguments_of(words, {"uv", "poetry", "pdm", "pixi", "*conda", "*mamba"}, {"sync", "install", "env"})) {
      stage().listing.gaps.emplace_back(place_text(at(line + command.lines.front())),
                                        "it installs a project; check its file");
    } else if (matches_any({"*.sh", "*.sh *", "*.run", "*.run *"}, all) &&
               !matches_any({"chmod*", "wget*", "curl*", "rm*"}, all)) {
      stage().image.is_known = false;
    }
    if (has(words, "fi") || has(words, "esac")) is_conditional_ = false;
  }

  void install_in_system(const std::string& word, const SourceLine& place, bool is_condas) {
    const std::string name(before(contains(word, "::") ? after(word, "::") : word, "="));
    BaseImage& image = stage().image;
    if (!is_condas) stage().system_packages.emplace_back(name, place);
    image.has_nvcc = image.has_nvcc || matches_any(system_names()["nvcc"].texts(), name);
    image.has_compiler = image.has_compiler || image.has_nvcc || matches_any(system_names()["compiler"].texts(), name);
    if (matches_any(system_names()["libraries"].texts(), name) || contains(name, "$")) image.is_known = false;
    const Version python = Version::parse(trim(after(word, "python"), "="));
    if (word.starts_with("python") && python.size() > 1) stage().setting.take_python(python, false);
  }

  void run_pip(const ShellCommand& command, std::size_t first, std::size_t line) {
    const Strings arguments(command.words.begin() + static_cast<std::ptrdiff_t>(first), command.words.end());
    const SourceLine place = at(line + command.lines[first - 1]);
    // Its requirements stay as they are then, and may not fit.
    const bool keeps_others = has(arguments, "--no-deps");
    if (is_conditional_) {
      stage().listing.gaps.emplace_back(place_text(place), "under a condition");
      return;
    }
    Listing own;
    for (const std::string name : {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX",
                                   "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_TORCH_BACKEND"}) {
      const std::string option = "--" + lower(replace_all(after(name, "_"), "_", "-"));
      if (stage().variables.contains(name))
        add_pip_arguments({option, stage().variables[name]}, place, stage().setting, own);
    }
    for (const auto& [name, constrains] : add_pip_arguments(arguments, place, stage().setting, own)) {
      count_words(stage().copies.size());
      const std::string included = stage().copies.origin_of(name, file_->files, context_);
      if (included.empty())
        own.gaps.emplace_back(contains(name, ":") ? place_text(place) : path::name(name),
                              "not copied from this project");
      Listing constraints;
      if (!included.empty())
        included_ += add_requirements(ProjectFile::open(file_->files, included), stage().setting,
                                      constrains ? constraints : own);
      check_size(format("what {} includes", file_->path), included_, limits::package_list);
      append(own.constraints, constraints.packages);
    }
    count_words(own.mentions + own.gaps.size() + own.constraints.size());
    for (const Listed& constraint : own.constraints) {
      if (own.find(constraint.name)) own.add(constraint);
    }
    if (!keeps_others) drop_replaced(own);
    append(stage().listing.gaps, own.gaps);
    const bool replaces = std::ranges::any_of(
        arguments, [](const auto& each) { return matches_any({"-U", "--upgrade", "--force-reinstall"}, each); });
    for (Listed& listed : own.packages) {
      const auto is_its_word = [&](const std::string& word) {
        return Requirement::parse(word).value_or(Requirement{}).name == listed.name;
      };
      const std::string* word = listed.place == place ? find_where(command.words, is_its_word) : nullptr;
      if (word) listed.place = at(line + command.lines[static_cast<std::size_t>(word - command.words.data())]);
      note_source_build(listed, join(command.words, " "));
      add_installed(listed, own, replaces);
    }
  }

  /// The earlier packages that give way to what these require.
  void drop_replaced(const Listing& own) {
    for (Listed listed : own.packages) {
      listed.wheel = wheel_for({listed.name, listed.version});
      for (const Requirement* each : requirements_of(listed, stage().setting)) {
        const Listed* present = own.find(each->name) ? nullptr : stage().listing.find(each->name);
        if (present && !overlap(present->wanted, each->specifier)) stage().listing.remove(each->name);
      }
    }
  }

  void note_source_build(const Listed& listed, const std::string& command) {
    const Value& build = description_of(canonical_name(listed.name)).builds.from_source;
    if (build.kind() == Value::Kind::null || !listed.label.empty() || !stage().image.is_known || stage().image.has_nvcc)
      return;
    std::string settings = command;
    for (const auto& [name, value] : stage().variables) settings += format(" {}={}", name, value);
    const bool is_asked_for = build["when"].items().empty() || matches_any(build["when"].texts(), settings);
    if (is_asked_for && !matches_any(build["unless"].texts(), settings) &&
        !matches_any({"*--find-links*", "* -f *", "*/whl/*"}, command) && listed.origin == Listed::Origin::index)
      stage().builds_without_nvcc.push_back({listed.name, listed.place, stage().image.name});
  }

  /// Each command is an install of its own: it keeps what will do, and replaces the rest.
  void add_installed(Listed listed, const Listing& own, bool replaces) {
    Listing& listing = stage().listing;
    const Listed* present = listing.find(listed.name);
    const bool will_do =
        present && (present->version.empty() ? listed.version.empty() : listed.wanted.allows(present->version));
    if (!will_do || replaces) listing.remove(listed.name);
    listed.index = own.index;
    if (stage().may_have_any_package && listed.version.empty() && !replaces) listed.label = "?";
    listing.add(std::move(listed));
  }

  const ProjectFile* file_;
  Setting setting_;
  std::string context_;
  Variables arguments_;
  Variables globals_;
  std::vector<DockerStage> stages_;
  std::string folder_of_run_;
  bool is_conditional_ = false;
  std::size_t words_ = 0;
  std::uint64_t filled_ = 0;
  std::uint64_t included_ = 0;
};

}  // namespace

DockerStage read_dockerfile(const ProjectFile& file, const Setting& setting, const std::string& context,
                            const Variables& arguments, const std::string& target) {
  return DockerfileReader(file, setting, context, arguments).read(target);
}

}  // namespace cuwhy
