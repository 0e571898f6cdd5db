# Each test_NAME.py is the test python/NAME. Development mode checks the use of Python's memory.
file(GLOB python_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
if(NOT COVARY_PYTHON)
  set(python_tests)
endif()
foreach(file ${python_tests})
  string(REGEX REPLACE ".*/test_(.*)\\.py$" "python/\\1" name ${file})
  add_test(NAME ${name} COMMAND ${COVARY_PYTHON} -B -X dev ${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800
    ENVIRONMENT "${test_environment};PYTHONPATH=${PROJECT_BINARY_DIR}/python;MPLBACKEND=agg")
endforeach()
