# What every test may rely on: where the program, the sources and the build are.
set(test_environment
  COVARY=$<TARGET_FILE:program> COVARY_SOURCE=${PROJECT_SOURCE_DIR}
  COVARY_BUILD=${PROJECT_BINARY_DIR} COVARY_PLUGIN_PATH= COVARY_LUA=${LUA_PROGRAM}
  COVARY_LIB=${library_folder}
  LUA_PATH=${CMAKE_CURRENT_SOURCE_DIR}/support/?.lua\\\;\\\;)

# COVARY_EMULATOR, if it is set when the tests are run, goes before each command.
function(covary_add_test name target)
  add_test(NAME ${name} COMMAND sh -c [[exec $COVARY_EMULATOR "$@"]] sh $<TARGET_FILE:${target}> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 1800)
endfunction()

# Each FOLDER/test_NAME.c or .lua is the test FOLDER/NAME.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c test_*.lua)
if(NOT TARGET cluster)
  list(FILTER tests EXCLUDE REGEX ^mpi/)
endif()
if(NOT TARGET gis)
  list(FILTER tests EXCLUDE REGEX ^gis/)
endif()
if(COVARY_SANITIZE)
  # Programs built without the sanitizers cannot load a library built with them.
  list(REMOVE_ITEM tests project/test_install.lua)
endif()
foreach(file ${tests})
  string(REGEX REPLACE "test_([^/]*)\\.[a-z]+$" "\\1" name ${file})
  if(file MATCHES "\\.c$")
    string(MAKE_C_IDENTIFIER test_${name} target)
    add_executable(${target} ${file})
    target_include_directories(${target} PRIVATE support)
    target_link_libraries(${target} PRIVATE covary numerics PkgConfig::CMOCKA)
    add_dependencies(${target} plugins)
    covary_add_test(${name} ${target})
  else()
    covary_add_test(${name} program ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  endif()
  # The others start processes, which an emulator would not follow.
  file(STRINGS ${file} starts REGEX "T\\.run|T\\.program|popen|os\\.execute|launcher|commands|pages\\.follow|fork\\(")
  if(NOT starts)
    set_tests_properties(${name} PROPERTIES LABELS numerical)
  endif()
endforeach()

# The longest start first, so that they do not run alone at the end.
set_tests_properties(project/every_call docs/guides PROPERTIES COST 1000 TIMEOUT 3600)

# A folder's tests.cmake builds its fixtures and adds the tests that need more than that.
file(GLOB extras CONFIGURE_DEPENDS */tests.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()

# Reference cases that are kept beside the project, with data that it may not carry.
set(COVARY_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Folder of outside reference cases")
if(EXISTS ${COVARY_SHARED_DIR}/cases/check.lua)
  foreach(group core inference solvers functionals beyond)
    covary_add_test(shared/${group} program ${COVARY_SHARED_DIR}/cases/check.lua ${group})
    set_tests_properties(shared/${group} PROPERTIES LABELS "shared;numerical")
  endforeach()
  # Instrumented, this takes many minutes over code that likelihood/classes runs too.
  if(NOT COVARY_SANITIZE)
    covary_add_test(shared/classes program ${COVARY_SHARED_DIR}/cases/classes.lua)
    set_tests_properties(shared/classes PROPERTIES LABELS shared)
    covary_add_test(shared/k2_100 program ${CMAKE_CURRENT_SOURCE_DIR}/levels/k2_100.lua
                    ${COVARY_SHARED_DIR}/data/raw/k2-100.dat)
    set_tests_properties(shared/k2_100 PROPERTIES LABELS shared)
  endif()
  foreach(cases "10 samples" Box-Cox)
    string(MAKE_C_IDENTIFIER "intervals ${cases}" name)
    covary_add_test(shared/${name} program ${COVARY_SHARED_DIR}/cases/intervals.lua ${cases})
    set_tests_properties(shared/${name} PROPERTIES LABELS "shared;numerical")
  endforeach()
  covary_add_test(shared/families program ${COVARY_SHARED_DIR}/cases/families.lua)
  set_tests_properties(shared/families PROPERTIES LABELS "shared;numerical")
  add_test(NAME shared/files COMMAND ${COVARY_SHARED_DIR}/cases/files.sh $<TARGET_FILE:program>)
  set_tests_properties(shared/files PROPERTIES LABELS shared)
endif()
