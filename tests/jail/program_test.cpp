#include "jail/program.h"

#include <unistd.h>

#include "support/testing.h"

namespace paddock::jail {
namespace {

class Locating : public testing::Test {
 protected:
  void program(std::string_view name, const std::string& text = "\177ELF") {
    home.write(name, text, 0700);
  }

  void link(std::string_view name, std::string_view target) {
    ASSERT_TRUE(make_private_folders(parent_of(home.path(name))));
    ASSERT_EQ(symlink(home.path(target).c_str(), home.path(name).c_str()), 0);
  }

  // What is shown of the home folder.
  Strings shown(const std::string& command, std::string_view on_path = "none") {
    const Program found = locate_program({command,
                                          home.path("project"),
                                          home.path(on_path) + ":/usr/bin",
                                          home.path(),
                                          {home.path("project")}});
    Strings paths;
    for (const std::string& path : found.exposure.paths)
      paths.push_back(path.substr(home.path().size() + 1));
    return paths;
  }

  Scratch home;
};

TEST_F(Locating, ALoneProgramBringsNothingBesideIt) {
  program(".cargo/bin/tool");
  home.write(".cargo/credentials.toml", "");
  program("bin/mine");
  home.write("lib/notes", "");
  EXPECT_THAT(shown("tool", ".cargo/bin"), ElementsAre(".cargo/bin/tool"));
  EXPECT_THAT(shown("mine", "bin"), ElementsAre("bin/mine"));
  EXPECT_THAT(shown("absent"), IsEmpty());
  EXPECT_THAT(shown("sh"), IsEmpty());
}

TEST_F(Locating, AUserScriptOfPipBringsItsPackages) {
  program(".local/bin/tool", "#!/usr/bin/python3\n");
  home.write(".local/lib/python3.11/site-packages/tool.py", "");
  home.write(".local/share/keyrings/login", "");
  EXPECT_THAT(shown("tool", ".local/bin"), ElementsAre(".local/bin/tool", ".local/lib/python3.11"));
}

TEST_F(Locating, AProjectsVirtualenvBringsARealPythonOnly) {
  program(".pyenv/versions/3/bin/python3");
  home.write(".pyenv/versions/3/lib/python3.12/os.py", "");
  link("project/.venv/bin/python", ".pyenv/versions/3/bin/python3");
  EXPECT_THAT(shown(".venv/bin/python"),
              ElementsAre(".pyenv/versions/3/bin", ".pyenv/versions/3/lib"));

  program("work/bin/deploy");
  home.write("work/lib/secrets", "");
  link("project/evil", "work/bin/deploy");
  EXPECT_THAT(shown("./evil"), IsEmpty());
}

TEST_F(Locating, EndsOnALoopOfLinksOrInterpreters) {
  link("bin/a", "bin/a");
  program("bin/b", "#!/usr/bin/env -S b\n");
  EXPECT_THAT(shown("a", "bin"), IsEmpty());
  EXPECT_THAT(shown("b", "bin"), ElementsAre("bin/b"));
}

}  // namespace
}  // namespace paddock::jail
