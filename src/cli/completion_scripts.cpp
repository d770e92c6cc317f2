#include <map>

#include "base/format.h"
#include "base/shell.h"
#include "cli/completions.h"

namespace cuwhy {
namespace {

using Takes = Slot::Takes;

// bash, fish and PowerShell walk the words typed so far and then consult one table. Its keys are "COMMAND OPTION" for
// an option that takes a value, "COMMAND N" for the Nth positional argument from 0, and "COMMAND rest" for all later
// ones. Its values are the choices, or one of @text, @file, @folder and @command.
using OfferTable = std::vector<std::pair<std::string, Strings>>;

Strings offer_of(const Slot& slot) {
  switch (slot.takes) {
    case Takes::choice: return slot.choices;
    case Takes::file: return {"@file"};
    case Takes::folder: return {"@folder"};
    case Takes::command_line: return {"@command"};
    case Takes::no_value:
    case Takes::free_text: break;
  }
  return {"@text"};
}

OfferTable offer_table(const std::vector<Syntax>& all) {
  OfferTable table;
  for (const Syntax& syntax : all) {
    for (const Slot& option : syntax.options) {
      if (option.takes == Takes::no_value) continue;
      for (const std::string& spelling : option.spellings)
        table.emplace_back(format("{} {}", syntax.command, spelling), offer_of(option));
    }
    for (std::size_t index = 0; index < syntax.positionals.size(); ++index) {
      const Slot& slot = syntax.positionals[index];
      table.emplace_back(format("{} {}", syntax.command, index), offer_of(slot));
      if (slot.repeats)
        table.emplace_back(syntax.command + " rest",
                           slot.takes == Takes::command_line ? Strings{"@file"} : offer_of(slot));
    }
  }
  return table;
}

/// Each offer with its keys, quoted, for a shell that can branch on several at once.
std::map<std::string, Strings> keys_by_offer(const std::vector<Syntax>& all, Shell shell) {
  std::map<std::string, Strings> keys;
  for (const auto& [key, offer] : offer_table(all)) keys[quote(join(offer, " "), shell)].push_back(quote(key, shell));
  return keys;
}

std::string backslashed(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\\' || contains(special, {&letter, 1})) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

constexpr std::string_view bash_logic = R"sh(
_cuwhy() {
  # bash splits words at = and : too, so those with no space between them are joined again.
  local line=$COMP_LINE words=() word index
  for ((index = 0; index <= COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]}
    if ((index > 0)) && [[ $line != [[:space:]]* ]]; then words[${#words[@]} - 1]+=$word; else words+=("$word"); fi
    line=${line#"${line%%[![:space:]]*}"}
    line=${line:${#word}}
  done

  local last=$((${#words[@]} - 1)) command=check first=1 position=0 option='' ended='' offer=''
  if ((last > 1)) && [[ ${words[1]} != -* ]]; then command=${words[1]} first=2; fi
  for ((index = first; index < last; index++)); do
    word=${words[index]}
    if [[ $option && $word != --* ]]; then
      option=''
    elif [[ $ended || $word != -?* ]]; then
      position=$((position + 1))
    else
      option=''
      if [[ $word == -- ]]; then ended=yes; elif _cuwhy_offer "$command $word"; then option=$word; fi
    fi
  done

  word=${words[last]} offer=''
  if [[ ! $ended && $word == --*=* ]]; then
    _cuwhy_offer "$command ${word%%=*}"
  elif [[ ! $ended && $word == -* ]]; then
    _cuwhy_options "$command"
    ((last > 1)) || offer+=' --version'
  elif ((last == 1)); then
    _cuwhy_commands
  else
    _cuwhy_offer "$command ${option:-$position}" || _cuwhy_offer "$command rest"
  fi

  COMPREPLY=()
  case $offer in
    @text) return ;;
    @file) compopt -o default; return ;;
    @folder) compopt -o dirnames; return ;;
    @command) compopt -o filenames; offer=$(compgen -c -- "$2") ;;
    *) offer=$(compgen -W "$offer" -- "$2") ;;
  esac
  [[ ! $offer ]] || while IFS= read -r word; do COMPREPLY+=("$word"); done <<<"$offer"
}

complete -F _cuwhy cuwhy
)sh";

constexpr std::string_view zsh_logic = R"sh(
_cuwhy_command_line() {
  if [[ $words[1] == -- ]] && ((CURRENT > 1)); then
    shift words
    ((CURRENT--))
  fi
  _normal
}

_cuwhy() {
  local name=check
  local -a specs
  if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _cuwhy_commands
    _describe command specs
    return
  fi
  if [[ $words[2] != -* ]]; then
    name=$words[2]
    shift words
    ((CURRENT--))
  elif ((CURRENT == 2)); then
    specs=('--version[Print the version]')
  fi
  _cuwhy_arguments $name
  (($#specs)) && _arguments -S $specs
}

# Autoloaded from fpath, this file is the function's body; sourced, it only defines it.
if [[ $funcstack[1] == _cuwhy && $zsh_eval_context[-1] != file ]]; then _cuwhy "$@"; else compdef _cuwhy cuwhy; fi
)sh";

std::string zsh_value(const Slot& slot) {
  const std::string label = format(":{}:", backslashed(slot.label, ":"));
  switch (slot.takes) {
    case Takes::no_value: return "";
    case Takes::choice: return format("{}({})", label, join(slot.choices, " "));
    case Takes::file: return label + "_files";
    case Takes::folder: return label + "_files -/";
    case Takes::command_line: return ":" + label + " _cuwhy_command_line";
    case Takes::free_text: break;
  }
  return format("{}_guard \"^-*\" {}", label, quote(slot.label));
}

constexpr std::string_view fish_logic = R"sh(
# Prints the command, then where the cursor stands: at the command's name, an option's value, or a position.
function __cuwhy_place
    set -l words (commandline -opc)
    set -e words[1]
    if not set -q words[1]
        printf '%s\n' check name
        return
    end
    set -l name check
    if not string match -q -- '-*' $words[1]
        set name $words[1]
        set -e words[1]
    end
    set -l position 0
    set -l option
    set -l ended
    for word in $words
        if set -q option[1]; and not string match -q -- '--*' $word
            set option
        else if set -q ended[1]; or not string match -qr -- '^-.' $word
            set position (math $position + 1)
        else
            set option
            if test "$word" = --
                set ended yes
            else if __cuwhy_offer "$name $word" >/dev/null
                set option $word
            end
        end
    end
    set -q option[1]; and set position $option
    printf '%s\n' $name $position $ended
end

function __cuwhy_in
    set -l place (__cuwhy_place)
    test "$place[1]" = $argv[1]; and not set -q place[3]
end

function __cuwhy_at_name
    test (__cuwhy_place)[2] = name
end

function __cuwhy_wants
    set -l place (__cuwhy_place)
    test "$place[2]" != name; or return
    set -l offer (__cuwhy_offer "$place[1] $place[2]"; or __cuwhy_offer "$place[1] rest")
    test "$offer" = $argv[1]
end

complete -c cuwhy -f
complete -c cuwhy -n __cuwhy_at_name -l version -d 'Print the version'
complete -c cuwhy -n '__cuwhy_wants @file' -F
complete -c cuwhy -n '__cuwhy_wants @folder' -a '(__fish_complete_directories)'
complete -c cuwhy -n '__cuwhy_wants @command' -a '(__fish_complete_command)'
)sh";

std::string fish_value(const Slot& slot) {
  switch (slot.takes) {
    case Takes::no_value: return "";
    case Takes::choice: return " -x -a " + quote(join(slot.choices, " "), Shell::fish);
    case Takes::folder: return " -x -a '(__fish_complete_directories)'";
    case Takes::free_text: return " -x";
    case Takes::file:
    case Takes::command_line: break;
  }
  return " -r -F";
}

constexpr std::string_view powershell_logic = R"sh(
    $words = @($ast.CommandElements | Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
    $atName = $words.Count -eq 0
    $command = 'check'
    if (-not $atName -and $words[0] -notlike '-*') {
        $command = $words[0]
        $words = @($words | Select-Object -Skip 1)
    }
    $position = 0
    $option = ''
    $ended = $false
    foreach ($word in $words) {
        if ($option -and $word -notlike '--*') { $option = '' }
        elseif ($ended -or $word -notlike '-?*') { $position++ }
        else {
            $ended = $word -eq '--'
            $option = if ($offers.ContainsKey("$command $word")) { $word } else { '' }
        }
    }

    $prefix = ''
    $help = @{}
    if (-not $ended -and $current -match '^(--[^=]+)=(.*)$') {
        $prefix = $Matches[1] + '='
        $current = $Matches[2]
        $offer = $offers["$command $($Matches[1])"]
    } elseif (-not $ended -and $current -like '-*') {
        if ($options.ContainsKey($command)) { $help = $options[$command] }
        if ($atName) { $help['--version'] = 'Print the version' }
        $offer = $help.Keys | Sort-Object
    } elseif ($atName) {
        $help = $commands
        $offer = $help.Keys | Sort-Object
    } else {
        $key = if ($option) { "$command $option" } else { "$command $position" }
        $offer = if ($offers.ContainsKey($key)) { $offers[$key] } else { $offers["$command rest"] }
    }

    $completers = [System.Management.Automation.CompletionCompleters]
    $result = [System.Management.Automation.CompletionResult]
    $found = @(switch ($offer) {
        $null { }
        '@text' { }
        '@file' { $completers::CompleteFilename($current) }
        '@folder' { $completers::CompleteFilename($current) | Where-Object ResultType -eq ProviderContainer }
        '@command' { $completers::CompleteCommand($current, $null, 'Application') }
        default {
            if ($_.StartsWith($current, 'Ordinal')) {
                $result::new($_, $_, 'ParameterValue', $(if ($help.ContainsKey($_)) { $help[$_] } else { $_ }))
            }
        }
    })
    # Given no result, PowerShell would offer files; an empty one is an error.
    if ($found.Count -eq 0) { return $(if ($prefix + $current) { $prefix + $current } else { ' ' }) }
    $found | ForEach-Object { $result::new($prefix + $_.CompletionText, $_.ListItemText, $_.ResultType, $_.ToolTip) }
}
)sh";

}  // namespace

std::string bash_completions(const std::vector<Syntax>& all) {
  Strings names;
  std::string options;
  for (const Syntax& syntax : all) {
    names.push_back(syntax.command);
    Strings spellings;
    for (const Slot& option : syntax.options) append(spellings, option.spellings);
    options += format("    {}) offer={} ;;\n", syntax.command, quote(join(spellings, " ")));
  }
  std::string script = "# bash completions, written by: cuwhy completions bash\n\n";
  script += format("_cuwhy_commands() {{\n  offer={}\n}}\n\n", quote(join(names, " ")));
  script += format("_cuwhy_options() {{\n  case $1 in\n{}  esac\n}}\n\n", options);
  script += "_cuwhy_offer() {\n  case $1 in\n";
  for (const auto& [offer, keys] : keys_by_offer(all, Shell::sh))
    script += format("    {})\n      offer={} ;;\n", join(keys, " | "), offer);
  return script + "    *) return 1 ;;\n  esac\n}\n" + std::string(bash_logic);
}

std::string zsh_completions(const std::vector<Syntax>& all) {
  std::string script = "#compdef cuwhy\n# zsh completions, written by: cuwhy completions zsh\n\n";
  script += "_cuwhy_commands() {\n  specs=(\n";
  for (const Syntax& syntax : all) script += format("    {}\n", quote(syntax.command + ":" + syntax.summary));
  script += "  )\n}\n\n_cuwhy_arguments() {\n  case $1 in\n";
  for (const Syntax& syntax : all) {
    Strings specs;
    for (const Slot& option : syntax.options) {
      for (const std::string& spelling : option.spellings) {
        const bool takes_equals = option.takes != Takes::no_value && spelling.starts_with("--");
        specs.push_back(format("{}{}{}[{}]{}", option.repeats ? "*" : "", spelling, takes_equals ? "=" : "",
                               backslashed(option.help, "[]:"), zsh_value(option)));
      }
    }
    for (const Slot& slot : syntax.positionals) specs.push_back((slot.repeats ? "*" : "") + zsh_value(slot));
    script += format("    {}) specs+=(\n", syntax.command);
    for (const std::string& spec : specs) script += format("      {}\n", quote(spec));
    script += "    ) ;;\n";
  }
  return script + "  esac\n}\n" + std::string(zsh_logic);
}

std::string fish_completions(const std::vector<Syntax>& all) {
  std::string script = "# fish completions, written by: cuwhy completions fish\n\n";
  script += "function __cuwhy_offer\n    switch $argv[1]\n";
  for (const auto& [offer, keys] : keys_by_offer(all, Shell::fish))
    script += format("        case {}\n            echo {}\n", join(keys, " "), offer);
  script += "        case '*'\n            return 1\n    end\nend\n" + std::string(fish_logic);
  for (const Syntax& syntax : all) {
    script += format("\ncomplete -c cuwhy -n __cuwhy_at_name -a {} -d {}\n", syntax.command,
                     quote(syntax.summary, Shell::fish));
    const std::string start = format("complete -c cuwhy -n '__cuwhy_in {}'", syntax.command);
    for (const Slot& option : syntax.options) {
      script += start;
      for (const std::string& spelling : option.spellings)
        script += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
      script += format("{} -d {}\n", fish_value(option), quote(option.help, Shell::fish));
    }
    for (const Slot& slot : syntax.positionals) {
      if (slot.takes != Takes::choice) continue;
      const std::string choices = quote(join(slot.choices, " "), Shell::fish);
      script += format("complete -c cuwhy -n {} -a {}\n", quote("__cuwhy_wants " + choices, Shell::fish), choices);
    }
  }
  return script;
}

std::string powershell_completions(const std::vector<Syntax>& all) {
  const auto text = [](const std::string& plain) { return quote(plain, Shell::powershell); };
  std::string script =
      "# PowerShell completions, written by: cuwhy completions powershell\n\n"
      "Register-ArgumentCompleter -Native -CommandName cuwhy, cuwhy.exe -ScriptBlock {\n"
      "    param($current, $ast, $cursor)\n\n    $commands = @{\n";
  for (const Syntax& syntax : all) script += format("        {} = {}\n", text(syntax.command), text(syntax.summary));
  script += "    }\n    $options = @{\n";
  for (const Syntax& syntax : all) {
    script += format("        {} = @{{\n", text(syntax.command));
    for (const Slot& option : syntax.options) {
      for (const std::string& spelling : option.spellings)
        script += format("            {} = {}\n", text(spelling), text(option.help));
    }
    script += "        }\n";
  }
  script += "    }\n    $offers = @{\n";
  for (auto& [key, offer] : offer_table(all)) {
    for (std::string& word : offer) word = text(word);
    script += format("        {} = {}\n", text(key), join(offer, ", "));
  }
  return script + "    }\n" + std::string(powershell_logic);
}

}  // namespace cuwhy
