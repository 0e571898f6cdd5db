cmake_minimum_required(VERSION 3.22)
project(Covary VERSION 0.1.0 LANGUAGES C DESCRIPTION "Gaussian-process modelling")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the tests, if cmocka is installed" ON)
option(COVARY_WERROR "Treat compiler warnings as errors" OFF)
option(COVARY_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers $<$<BOOL:${COVARY_WERROR}>:-Werror>)
if(COVARY_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(INSTRUMENTED)
endif()

# The build folder is laid out as an installation is, so one rule finds the plugins in both.
# Cached as a PATH, a relative folder would be taken to lie under the current one.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Folder for libraries, under the prefix")
include(GNUInstallDirs)
set(library_folder ${CMAKE_INSTALL_LIBDIR})
if(IS_ABSOLUTE ${library_folder})
  set(library_folder lib)
endif()
set(COVARY_PLUGIN_SUBDIR covary/plugins)

# An installed Covary keeps to the libraries that it was built with.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_package(PkgConfig REQUIRED)
include(core/cmake/CovaryPlugin.cmake)
if(COVARY_SANITIZE)
  # Instrumented, vector loops take long to compile and are no faster.
  list(APPEND COVARY_VECTOR_FLAGS -O1)
endif()

add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(lua)
add_subdirectory(repl)

# CMake ends a search path that it will rewrite on installing with an empty entry, and the loader
# takes that for the current folder. So what is installed is linked with its final path.
set_target_properties(covary program installed_module PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(program PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK bin/covary ${PROJECT_BINARY_DIR}/covary SYMBOLIC)
install(FILES docs/covary.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/covary)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/covary)
add_custom_target(product DEPENDS program lua_module installed_module)
include(core/cmake/packages.cmake)

add_subdirectory(bench)

set(COVARY_PYTHON "" CACHE FILEPATH "A Python interpreter to build the package in python/ with")
if(COVARY_PYTHON)
  add_subdirectory(python)
endif()

pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
if(BUILD_TESTING AND CMOCKA_FOUND)
  enable_testing()
  add_subdirectory(tests)
endif()
