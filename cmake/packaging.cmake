# What is installed beside the binary, and the Debian package of it all (see scripts/package).
include(GNUInstallDirs)

# The completions and the man page get their commands from the CLI's definition, and land here.
set(described ${PROJECT_BINARY_DIR}/described)
file(GLOB presets RELATIVE ${PROJECT_SOURCE_DIR}/config/presets
     CONFIGURE_DEPENDS config/presets/*.toml)
list(TRANSFORM presets REPLACE "\\.toml$" "")
list(FILTER presets EXCLUDE REGEX "^_")
list(JOIN presets " " PADDOCK_PRESETS)

function(paddock_describe format template output)
  add_custom_command(OUTPUT ${described}/${output} DEPENDS paddock_describe ${template} VERBATIM
                     COMMAND paddock_describe ${format} ${template} ${described}/${output})
  target_sources(described PRIVATE ${described}/${output})
endfunction()

add_custom_target(described ALL)
file(MAKE_DIRECTORY ${described})
paddock_describe(man ${PROJECT_SOURCE_DIR}/packaging/paddock.1.in paddock.1.in)
foreach(shell IN ITEMS bash zsh fish)
  set(with_presets ${PROJECT_BINARY_DIR}/packaging/paddock.${shell}.in)
  configure_file(packaging/completions/paddock.${shell}.in ${with_presets} @ONLY)
  paddock_describe(${shell} ${with_presets} paddock.${shell})
endforeach()

# Installs a template with @PADDOCK_BINARY@ and @PADDOCK_VERSION@ filled in. That happens at install
# time, because `cmake --install --prefix` and CPack choose the prefix only then.
function(paddock_install_template template destination)
  cmake_path(ABSOLUTE_PATH template)
  string(CONFIGURE [[
    block(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
      get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
      get_filename_component(PADDOCK_BINARY "@CMAKE_INSTALL_BINDIR@/paddock" ABSOLUTE
                             BASE_DIR "${prefix}")
      get_filename_component(file "@destination@" ABSOLUTE BASE_DIR "${prefix}")
      set(PADDOCK_VERSION "@PROJECT_VERSION@")
      message(STATUS "Installing: $ENV{DESTDIR}${file}")
      configure_file("@template@" "$ENV{DESTDIR}${file}" @ONLY NO_SOURCE_PERMISSIONS)
      list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${file}")
    endblock()
  ]] code @ONLY)
  install(CODE "${code}")
endfunction()

set(share ${CMAKE_INSTALL_DATADIR})

# systemd looks in lib/, whatever the platform's library folder is.
install(FILES systemd/paddock.socket DESTINATION lib/systemd/system)
foreach(unit IN ITEMS paddock.service paddock-launcher.service)
  paddock_install_template(systemd/${unit}.in lib/systemd/system/${unit})
endforeach()
install(FILES packaging/sysusers.conf DESTINATION lib/sysusers.d RENAME paddock.conf)

paddock_install_template(config/apparmor/paddock.in ${share}/paddock/apparmor/paddock)
paddock_install_template(${described}/paddock.1.in ${CMAKE_INSTALL_MANDIR}/man1/paddock.1)
install(DIRECTORY config/examples DESTINATION ${share}/paddock)
install(DIRECTORY config/prometheus DESTINATION ${share}/paddock)
install(DIRECTORY examples/team-agent DESTINATION ${share}/paddock)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(FILES ${described}/paddock.bash DESTINATION ${share}/bash-completion/completions
        RENAME paddock)
install(FILES ${described}/paddock.fish DESTINATION ${share}/fish/vendor_completions.d)
# Debian's zsh searches vendor-completions under /usr, and site-functions under /usr/local only.
install(CODE "
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()")
install(FILES ${described}/paddock.zsh DESTINATION "${share}/zsh/\${zsh_folder}"
        RENAME _paddock)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Paddock developers <paddock@example.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "jail and proxy for AI agents")
set(CPACK_PACKAGE_DESCRIPTION
    "Paddock runs an unmodified AI agent in a Linux jail. The agent sees its project,
reaches only the hosts that you list, and holds placeholders in place of keys.")
set(CPACK_STRIP_FILES ON)
# With DESTDIR, the templates see the prefix that the package will have, not the staging folder.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
# Naming the component keeps CPack from overwriting the install_manifest.txt of a real install.
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};paddock;Unspecified;/")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libcurl, libgit2 and md4c are loaded at run time, so the search for linked libraries misses them.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" git2_series "${git2_VERSION}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "ca-certificates, libcurl4 (>= 7.88) | libcurl4t64, libgit2-${git2_series}, libmd4c0, tar, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS git)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "chromium, novnc, scrot, uidmap, x11vnc, xdotool, xvfb")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script IN ITEMS postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/deb/${script})
endforeach()
include(CPack)
