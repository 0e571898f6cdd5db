cmake_minimum_required(VERSION 3.22)
project(Covary VERSION 0.1.0 LANGUAGES C DESCRIPTION "Gaussian-process modelling")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(COVARY_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers $<$<BOOL:${COVARY_WERROR}>:-Werror>)

# The build folder is laid out as an installation is, so one rule finds the plugins in both.
set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Folder for libraries, under the prefix")
include(GNUInstallDirs)
set(COVARY_PLUGIN_SUBDIR covary/plugins)

find_package(PkgConfig REQUIRED)
include(core/cmake/CovaryPlugin.cmake)
include(CTest)

add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(lua)
add_subdirectory(repl)
add_subdirectory(bench EXCLUDE_FROM_ALL)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
