#include "source/host/support_windows.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/path.h"
#include "source/host/start.h"
#include "source/host/streams.h"

namespace cuwhy::host {
namespace {

using namespace std::string_literals;

std::string own_file() {
  return narrow(filled_text([](wchar_t* text, DWORD size) { return GetModuleFileNameW(nullptr, text, size); }));
}

Variables in_role(const std::string& role) {
  Variables variables = environment();
  variables["CUWHY_TEST_ROLE"] = role;
  return variables;
}

/// The commands that the tests start are this program again, with a role.
const bool has_no_role = [] {
  const std::string role = environment()["CUWHY_TEST_ROLE"];
  if (role.empty()) return true;
  const Strings arguments = start_program(0, nullptr);
  if (role == "arguments") print(Channel::output, "[" + join(arguments, "][") + "]");
  if (role == "variable") print(Channel::output, environment()[arguments.at(0)]);
  if (role == "input") stream("-", [](std::string_view piece) { print(Channel::output, piece); });
  if (role == "become") become({own_file()}, in_role("flood"));
  if (role == "parent") run({own_file(), arguments.at(0)}, in_role("sleep"));
  if (role == "sleep") {
    write_atomically(arguments.at(0), std::to_string(GetCurrentProcessId()));
    Sleep(INFINITE);
  }
  for (int round = 0; role == "flood" && round < 100; ++round) {
    print(Channel::error, std::string(9999, 'e') + "\n");
    print(Channel::output, std::string(9999, 'o') + "\n");
  }
  ExitProcess(role == "flood" ? 0xC0000005 : 0);
}();

struct Outcome {
  std::string output;
  std::string error;
  Ending ending;
};

Outcome outcome_of(const Strings& command, const Variables& variables, int seconds = 300) {
  Outcome outcome;
  outcome.ending = watch(command, variables, seconds, [&](Channel channel, std::string_view piece) {
    (channel == Channel::output ? outcome.output : outcome.error) += piece;
  });
  return outcome;
}

void remove_tree(const std::string& place) {
  for (const FolderEntry& entry : list(place).value) remove_tree(place + "/" + entry.name);
  remove(place);
}

class WindowsHost : public testing::Test {
 protected:
  void TearDown() override { remove_tree(top); }

  const TemporaryFolder folder;
  const std::string top = folder.path();
};

TEST(WindowsText, KeepsEveryName) {
  EXPECT_EQ(narrow(L"Zo\u00EB \u65E5\uD55C \U0001F600"), "Zoë 日한 😀");
  EXPECT_EQ(widen("Zoë 日한 😀"), L"Zo\u00EB \u65E5\uD55C \U0001F600");
  for (const std::wstring& halves : {std::wstring{0xD800}, {L'a', 0xDC00, 0xD83D, L'b'}, {0xD83D, 0xD83D, 0xDE00}})
    EXPECT_EQ(widen(narrow(halves)), halves);
}

TEST(WindowsPaths, AreTakenInEverySpelling) {
  for (const char* path : {"C:/a/b", R"(C:\a\b\)", "C://a/./c/../b", R"(\\?\C:\a\b)"})
    EXPECT_EQ(extended_path(path), LR"(\\?\C:\a\b)") << path;
  for (const char* path : {"UNC:/server/share/a", R"(\\server\share\a)", R"(\\?\UNC\server\share\a)"})
    EXPECT_EQ(extended_path(path), LR"(\\?\UNC\server\share\a)") << path;
  EXPECT_EQ(extended_path("C:/"), LR"(\\?\C:\)");
  EXPECT_EQ(status("C:/").value.kind, FileKind::folder);
  EXPECT_EQ(status("UNC:/server").value.kind, FileKind::folder);
  EXPECT_EQ(status("C:/NUL").value.kind, FileKind::special);
  EXPECT_EQ(real_path("c:\\"), "C:/");
  EXPECT_EQ(real_path(""), "");
  EXPECT_EQ(path::root(working_folder()).substr(1), ":/");
}

TEST_F(WindowsHost, WritesAndReadsLongAndNonAsciiPaths) {
  std::string deep = top;
  while (deep.size() < 600) deep += "/Zoë 日本語 " + std::string(40, 'x');
  const std::string file = deep + "/😀.txt";
  make_folders(deep + "/sub");
  write_atomically(file, "former");
  write_atomically(file, "a\nb\r\n\x1a!");
  write_atomically(deep + "/empty", "");

  EXPECT_EQ(read(path::to_windows(file), 100).value, "a\nb\r\n\x1a!");
  EXPECT_EQ(read(file, 3).value, "a\nb");
  EXPECT_EQ(status(file).value.size, 7U);
  EXPECT_EQ(map(file).value->size(), 7U);
  EXPECT_EQ(map(deep + "/empty").value->size(), 0U);
  EXPECT_EQ(real_path(path::to_windows(deep + "/sub/../😀.TXT")).size(), file.size());
  EXPECT_EQ(real_path(deep + "/sub/.."), deep);
  EXPECT_TRUE(may_write(file));
  Strings entries;
  for (const FolderEntry& entry : list(deep).value)
    entries.push_back(entry.name + (entry.kind == FileKind::folder ? "/" : ""));
  EXPECT_EQ(entries, (Strings{"empty", "sub/", "😀.txt"}));
  std::string bytes(10, '\0');
  bytes.resize(File(file).read_at(5, bytes.data(), bytes.size()));
  EXPECT_EQ(bytes, "\x1a!");

  rename(file, deep + "/empty");
  EXPECT_EQ(status(file).presence, Presence::absent);
  EXPECT_FALSE(remove(deep));
  EXPECT_TRUE(remove(deep + "/empty") && remove(deep + "/sub") && remove(deep) && remove(deep));
}

TEST_F(WindowsHost, TellsAbsentFromUnreadable) {
  write_atomically(top + "/file", "text");
  for (const std::string& path : {top + "/none", top + "/file/below", top + "/f*", top + "/a|b", ""s}) {
    EXPECT_EQ(status(path).presence, Presence::absent) << path;
    EXPECT_EQ(list(path).presence, Presence::absent) << path;
  }
  EXPECT_FALSE(list(top + "/file"));
  EXPECT_FALSE(symlink_target(top + "/file"));
  EXPECT_THROW(File(top + "/none"), Error);
  EXPECT_THROW(stream(top, [](std::string_view) {}), Error);
  const Handle lock(
      CreateFileW(extended_path(top + "/file").c_str(), GENERIC_READ, 0, nullptr, OPEN_EXISTING, 0, nullptr));
  EXPECT_EQ(status(top + "/file").value.size, 4U);
  EXPECT_EQ(read(top + "/file", 4).presence, Presence::unreadable);
}

TEST_F(WindowsHost, KnowsHardLinksForOneFile) {
  write_atomically(top + "/a", "");
  write_atomically(top + "/other", "");
  ASSERT_TRUE(CreateHardLinkW(extended_path(top + "/b").c_str(), extended_path(top + "/a").c_str(), nullptr));
  EXPECT_EQ(status(top + "/a").value.identity, status(top + "/b").value.identity);
  EXPECT_NE(status(top + "/a").value.identity, status(top + "/other").value.identity);
}

std::string bytes_of(std::size_t number, std::size_t width) { return {reinterpret_cast<const char*>(&number), width}; }
std::string bytes_of(const std::wstring& text) { return {reinterpret_cast<const char*>(text.data()), 2 * text.size()}; }

/// REPARSE_DATA_BUFFER. Wine 8 can neither make nor read one, so these follow Microsoft's description.
std::string reparse_data(DWORD tag, const std::string& body) {
  return bytes_of(tag, 4) + bytes_of(body.size(), 4) + body;
}

std::string link_data(DWORD tag, const std::wstring& target, const std::string& flags = "") {
  const std::string shown = bytes_of(L"shown"s);
  return reparse_data(tag, bytes_of(shown.size(), 2) + bytes_of(2 * target.size(), 2) + bytes_of(0, 2) +
                               bytes_of(shown.size(), 2) + flags + shown + bytes_of(target));
}

TEST(WindowsLinks, AreSymbolicLinksJunctionsAndAliases) {
  const std::string absolute = bytes_of(0, 4);
  EXPECT_EQ(reparse_target(link_data(IO_REPARSE_TAG_SYMLINK, LR"(\??\d:\CUDA\v11.8)", absolute)), "D:/CUDA/v11.8");
  EXPECT_EQ(reparse_target(link_data(IO_REPARSE_TAG_SYMLINK, LR"(\??\UNC\nas\envs)", absolute)), "UNC:/nas/envs");
  EXPECT_EQ(reparse_target(link_data(IO_REPARSE_TAG_SYMLINK, LR"(..\bin\a.dll)", bytes_of(1, 4))), "../bin/a.dll");
  EXPECT_EQ(reparse_target(link_data(IO_REPARSE_TAG_MOUNT_POINT, LR"(\??\C:\Users)")), "C:/Users");
  const std::string alias =
      bytes_of(3, 4) + bytes_of(L"Python_qbz\0Python_qbz!Python\0C:\\Apps\\python3.11.exe\0"s + L"0\0"s);
  EXPECT_EQ(reparse_target(reparse_data(0x8000001B, alias)), "C:/Apps/python3.11.exe");
}

TEST(WindowsLinks, AreNotVolumesCloudFilesOrDamagedData) {
  EXPECT_FALSE(
      reparse_target(link_data(IO_REPARSE_TAG_MOUNT_POINT, LR"(\??\Volume{26a21bda-a627-11d7-9931-806e6f6e6963}\)")));
  EXPECT_FALSE(reparse_target(link_data(IO_REPARSE_TAG_CLOUD, LR"(\??\C:\Users)")));
  const std::string whole = link_data(IO_REPARSE_TAG_MOUNT_POINT, LR"(\??\C:\Users)");
  for (std::size_t size = 0; size < whole.size(); ++size) EXPECT_FALSE(reparse_target(whole.substr(0, size))) << size;
}

TEST(WindowsCommands, GetTheirArgumentsAsGiven) {
  const Strings arguments{"plain",   "",           "a b", R"(C:\a b\)", R"(say "hi")",
                          R"(\\"\)", "two\nlines", "*",   "%PATH%",     "Zoë😀"};
  Strings command{own_file()};
  append(command, arguments);
  EXPECT_EQ(outcome_of(command, in_role("arguments")).output, "[" + join(arguments, "][") + "]");
}

TEST_F(WindowsHost, PassesTextThroughABatchFileFoundOnPath) {
  make_folders(top + "/Tools (x86) & more");
  write_atomically(top + "/Tools (x86) & more/tool.cmd", "@\"%CUWHY_TEST_PROGRAM%\" %*\r\n");
  Variables variables = in_role("arguments");
  variables["CUWHY_TEST_PROGRAM"] = own_file();
  variables["PATH"] = "C:\\none;;\"" + path::to_windows(top) + "\\Tools (x86) & more\"";
  // No percent sign: unlike cmd.exe, wine expands what a variable has expanded to.
  const Strings arguments{"install", "numpy<2", "a&b|c", "torch>=2,<3", R"(C:\a b\)", "", "x^y"};
  Strings command{"tool"};
  append(command, arguments);
  EXPECT_EQ(outcome_of(command, variables).output, "[" + join(arguments, "][") + "]");
  EXPECT_THROW(outcome_of({"tool", "two\nlines"}, variables), Error);
}

TEST(WindowsCommands, GetOneValueForNamesThatDifferInCase) {
  Variables variables = in_role("variable");
  variables["Cuwhy_Word"] = "former";
  variables["CUWHY_WORD"] = "größer=1";
  EXPECT_EQ(outcome_of({own_file(), "CUWHY_WORD"}, variables).output, "größer=1");
  EXPECT_EQ(outcome_of({own_file(), "Cuwhy_Word"}, variables).output, "");
}

TEST(WindowsCommands, HandOverBothStreamsAndTheWholeStatus) {
  for (const char* role : {"flood", "become"}) {
    const Outcome outcome = outcome_of({own_file()}, in_role(role), 0);
    EXPECT_EQ(outcome.output.size(), 1'000'000U) << role;
    EXPECT_EQ(outcome.error.size(), 1'000'000U) << role;
    EXPECT_EQ(outcome.output.find_first_not_of("o\n"), std::string::npos) << role;
    EXPECT_EQ(outcome.ending.status, -1073741819) << role;
  }
  EXPECT_FALSE(outcome_of({own_file()}, in_role("input")).ending.timed_out);
  EXPECT_EQ(capture({"cmd", "/c", "echo", "one"}, 300), "one\n");
  EXPECT_FALSE(capture({"cmd", "/c", "exit", "3"}, 300));
}

TEST_F(WindowsHost, SaysWhyACommandCannotStart) {
  EXPECT_EQ(become({"no-such-program"}, environment()).first, 127);
  EXPECT_FALSE(capture({"no-such-program"}, 300));
  write_atomically(top + "/broken.exe", "not a program");
  EXPECT_EQ(run({top + "/broken"}, environment()), 126);
}

TEST_F(WindowsHost, EndsACommandAndItsChildrenAtTheTimeLimit) {
  // However slow the machine, some limit is long enough for the grandchild to have started.
  for (int seconds = 1; !status(top + "/pid"); seconds *= 2)
    ASSERT_TRUE(outcome_of({own_file(), top + "/pid"}, in_role("parent"), seconds).ending.timed_out);
  const Handle grandchild(
      OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(*parse_number(read(top + "/pid", 20).value))));
  EXPECT_TRUE(!grandchild || WaitForSingleObject(grandchild.get(), 300'000) == WAIT_OBJECT_0);
}

}  // namespace
}  // namespace cuwhy::host
