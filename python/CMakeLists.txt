# The package is laid out in the build folder as it is in a wheel, so the tests can import it.
set(Python3_EXECUTABLE ${COVARY_PYTHON})
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${CMAKE_CURRENT_BINARY_DIR}/covary)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/covary covary/*.py
     covary/*.pyi covary/py.typed)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/covary/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/${library_folder} ${package}/lib SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/core/include ${package}/include SYMBOLIC)

file(GLOB scripts CONFIGURE_DEPENDS lua/*.lua)
file(GLOB sources CONFIGURE_DEPENDS native/*.c)
covary_embed(scripts.c python_scripts ${CMAKE_CURRENT_SOURCE_DIR}/lua ${scripts})

# With Python's stable interface, one build serves every version from 3.11 on.
add_library(python_engine MODULE ${sources} scripts.c)
target_compile_definitions(python_engine PRIVATE Py_LIMITED_API=0x030b0000)
target_link_libraries(python_engine PRIVATE binding PkgConfig::LUA Python3::Module)
add_dependencies(bench python_engine)
set_target_properties(python_engine PROPERTIES PREFIX "" OUTPUT_NAME _engine SUFFIX .abi3.so
  LIBRARY_OUTPUT_DIRECTORY ${package} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/lib)
