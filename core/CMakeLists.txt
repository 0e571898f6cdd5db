find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(NLOPT REQUIRED IMPORTED_TARGET nlopt)
find_library(GSL_LIBRARY gsl REQUIRED)
find_library(LAPACKE_LIBRARY lapacke REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

add_library(plugin_header INTERFACE)
add_library(Covary::plugin ALIAS plugin_header)
set_target_properties(plugin_header PROPERTIES EXPORT_NAME plugin)
target_include_directories(plugin_header INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# libgsl brings its own slow BLAS along. OpenBLAS takes its place only by being loaded first.
add_library(numerics INTERFACE)
target_link_libraries(numerics INTERFACE
  -Wl,--push-state,--no-as-needed PkgConfig::OPENBLAS -Wl,--pop-state
  ${GSL_LIBRARY} OpenMP::OpenMP_C m)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(engine OBJECT ${sources})
target_include_directories(engine PUBLIC . include)
target_compile_options(engine PRIVATE ${COVARY_VECTOR_FLAGS})
target_compile_definitions(engine PRIVATE COVARY_VERSION="${PROJECT_VERSION}"
                           COVARY_PLUGIN_SUBDIR="${COVARY_PLUGIN_SUBDIR}")
target_link_libraries(engine PUBLIC numerics ${LAPACKE_LIBRARY} PkgConfig::NLOPT
                      PkgConfig::JANSSON ${CSV_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

add_library(covary SHARED)
add_library(Covary::covary ALIAS covary)
target_link_libraries(covary PUBLIC plugin_header PRIVATE engine)
# Worker threads outlive a dlclose, so the code they wait in must stay.
target_link_options(covary PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
set_target_properties(covary PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

install(TARGETS covary plugin_header EXPORT Covary)
install(DIRECTORY include/covary TYPE INCLUDE)
