find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(NLOPT REQUIRED IMPORTED_TARGET nlopt)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3)
find_library(GSL_LIBRARY gsl REQUIRED)
find_library(LAPACKE_LIBRARY lapacke REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

# The OpenMP build of OpenBLAS shares the engine's threads, where another's would compete with them.
# Debian keeps each build in a folder of its own, and prefers the pthread one.
set(ENV{PKG_CONFIG_PATH}
    "$ENV{PKG_CONFIG_PATH}:/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp/pkgconfig")
pkg_get_variable(openblas_config openblas openblas_config)
if(NOT openblas_config MATCHES "USE_OPENMP=(1|ON)")
  message(FATAL_ERROR "Covary needs the OpenMP build of OpenBLAS. On Debian, install "
                      "libopenblas-openmp-dev; elsewhere, put its openblas.pc on PKG_CONFIG_PATH.")
endif()
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)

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
file(GLOB mpi_sources CONFIGURE_DEPENDS cluster/mpi/*.c)
list(REMOVE_ITEM sources ${mpi_sources})
add_library(engine OBJECT ${sources})
target_include_directories(engine PUBLIC . include)
target_compile_options(engine PRIVATE ${COVARY_VECTOR_FLAGS})
target_compile_definitions(engine PRIVATE COVARY_VERSION="${PROJECT_VERSION}"
                           COVARY_PLUGIN_SUBDIR="${COVARY_PLUGIN_SUBDIR}"
                           COVARY_CLUSTER_FILE="covary/cluster.so")
target_link_libraries(engine PUBLIC numerics ${LAPACKE_LIBRARY} PkgConfig::NLOPT PkgConfig::FFTW
                      PkgConfig::JANSSON ${CSV_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

add_library(covary SHARED)
add_library(Covary::covary ALIAS covary)
target_link_libraries(covary PUBLIC plugin_header PRIVATE engine)
# Worker threads outlive a dlclose, so the code they wait in must stay.
target_link_options(covary PRIVATE LINKER:-z,nodelete LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cmake/exports.map)
set_target_properties(covary PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# The engine opens this only under an MPI launcher, or for the distributed solver.
option(COVARY_MPI "Build the distributed solver's module, if MPI and ScaLAPACK are installed" ON)
pkg_check_modules(OPENMPI QUIET IMPORTED_TARGET ompi-c)
find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack)
if(COVARY_MPI AND OPENMPI_FOUND AND SCALAPACK_LIBRARY)
  add_library(cluster MODULE ${mpi_sources})
  target_include_directories(cluster PRIVATE . include)
  target_compile_definitions(cluster PRIVATE COVARY_VERSION="${PROJECT_VERSION}")
  target_link_libraries(cluster PRIVATE ${SCALAPACK_LIBRARY} PkgConfig::OPENMPI OpenMP::OpenMP_C m)
  set_target_properties(cluster PROPERTIES PREFIX "" BUILD_WITH_INSTALL_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/covary)
  add_dependencies(covary cluster)
  install(TARGETS cluster DESTINATION ${CMAKE_INSTALL_LIBDIR}/covary)
else()
  message(STATUS "Building without MPI and ScaLAPACK, and so without the distributed solver")
endif()

install(TARGETS covary plugin_header EXPORT Covary)
install(DIRECTORY include/covary TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Covary)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(CovaryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Covary NAMESPACE Covary:: FILE CovaryTargets.cmake DESTINATION ${package_dir})
install(FILES cmake/CovaryConfig.cmake cmake/CovaryPlugin.cmake
        ${CMAKE_CURRENT_BINARY_DIR}/CovaryConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/covary.pc.in covary.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/covary.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
