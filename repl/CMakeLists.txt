pkg_check_modules(READLINE REQUIRED IMPORTED_TARGET readline)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS covary/*.lua)
find_file(ARGPARSE_SCRIPT argparse.lua PATH_SUFFIXES share/lua/5.4 REQUIRED)
covary_embed(scripts.c program_scripts ${CMAKE_CURRENT_SOURCE_DIR} ${scripts} ${ARGPARSE_SCRIPT})

add_executable(program main.c editor.c signals.c scripts.c)
target_link_libraries(program PRIVATE binding PkgConfig::LUA PkgConfig::READLINE)
set_target_properties(program PROPERTIES OUTPUT_NAME covary INSTALL_RPATH $ORIGIN/../${library_folder})
if(IS_ABSOLUTE ${CMAKE_INSTALL_LIBDIR})
  set_property(TARGET program APPEND PROPERTY INSTALL_RPATH ${CMAKE_INSTALL_LIBDIR})
endif()
install(TARGETS program)
install(FILES covary.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME covary)
