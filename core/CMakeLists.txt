find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(NLOPT REQUIRED IMPORTED_TARGET nlopt)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3)
find_library(CSV_LIBRARY csv REQUIRED)
include(cmake/numerics.cmake)

add_library(plugin_header INTERFACE)
add_library(Covary::plugin ALIAS plugin_header)
set_target_properties(plugin_header PROPERTIES EXPORT_NAME plugin)
target_include_directories(plugin_header INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The modules need these too.
set(platform_sources ${CMAKE_CURRENT_SOURCE_DIR}/base/platform.c ${CMAKE_CURRENT_SOURCE_DIR}/base/error.c)
add_library(platform STATIC ${platform_sources})
target_include_directories(platform PUBLIC . PRIVATE include)
target_link_libraries(platform PRIVATE m ${CMAKE_DL_LIBS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB mpi_sources CONFIGURE_DEPENDS modules/mpi/*.c)
file(GLOB gdal_sources CONFIGURE_DEPENDS modules/gdal/*.c)
list(REMOVE_ITEM sources ${mpi_sources} ${gdal_sources} ${platform_sources})
add_library(engine OBJECT ${sources})
target_include_directories(engine PUBLIC . include)
target_compile_options(engine PRIVATE ${COVARY_VECTOR_FLAGS})
target_compile_definitions(engine PRIVATE COVARY_VERSION="${PROJECT_VERSION}"
                           COVARY_PLUGIN_SUBDIR="${COVARY_PLUGIN_SUBDIR}"
                           COVARY_CLUSTER_FILE="covary/cluster.so"
                           COVARY_BLAS_FILE="${OPENBLAS_ARCHIVE}")
target_link_libraries(engine PUBLIC platform private_numerics PkgConfig::NLOPT PkgConfig::FFTW
                      PkgConfig::JANSSON ${CSV_LIBRARY} Iconv::Iconv Threads::Threads ${CMAKE_DL_LIBS})

# Each routine of linear algebra is called through its guard, and the build stops if one has none.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS base/blas.c)
file(STRINGS base/blas.c guarded REGEX "^GUARD")
list(TRANSFORM guarded REPLACE "^[^,]*, ([^,]*),.*" "\\1")
list(TRANSFORM guarded PREPEND LINKER:--wrap= OUTPUT_VARIABLE wraps)
target_link_options(engine INTERFACE ${wraps})

add_library(covary SHARED)
add_library(Covary::covary ALIAS covary)
target_link_libraries(covary PUBLIC plugin_header PRIVATE engine)
add_custom_command(TARGET covary PRE_LINK VERBATIM COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
  "-DOBJECTS=$<TARGET_OBJECTS:engine>" "-DGUARDED=${guarded}"
  -P ${CMAKE_CURRENT_SOURCE_DIR}/cmake/check_guards.cmake)
# Worker threads outlive a dlclose, so the code they wait in must stay.
target_link_options(covary PRIVATE LINKER:-z,nodelete LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/cmake/exports.map)
# The soname rises whenever a public struct changes, so that an old binary cannot misread one.
set_target_properties(covary PROPERTIES SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${library_folder})

# The engine opens this only under an MPI launcher, or for the distributed solver.
option(COVARY_MPI "Build the distributed solver's module, if MPI and ScaLAPACK are installed" ON)
pkg_check_modules(OPENMPI QUIET IMPORTED_TARGET ompi-c)
find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack)
if(COVARY_MPI AND OPENMPI_FOUND AND SCALAPACK_LIBRARY)
  add_library(cluster MODULE ${mpi_sources})
  target_include_directories(cluster PRIVATE . include)
  target_compile_definitions(cluster PRIVATE COVARY_VERSION="${PROJECT_VERSION}")
  target_link_libraries(cluster PRIVATE platform shared_openblas ${SCALAPACK_LIBRARY}
                        PkgConfig::OPENMPI m)
  set_target_properties(cluster PROPERTIES PREFIX "" BUILD_WITH_INSTALL_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${library_folder}/covary)
  add_dependencies(covary cluster)
  install(TARGETS cluster DESTINATION ${CMAKE_INSTALL_LIBDIR}/covary)
else()
  message(STATUS "Building without MPI and ScaLAPACK, and so without the distributed solver")
endif()

# The engine opens this only for a GIS file or a coordinate system.
option(COVARY_GDAL "Build the module for GIS files, if GDAL is installed" ON)
pkg_check_modules(GDAL QUIET gdal>=3.4)
if(COVARY_GDAL AND GDAL_FOUND)
  find_library(GDAL_LIBRARY gdal HINTS ${GDAL_LIBRARY_DIRS} REQUIRED)
  add_library(gis MODULE ${gdal_sources})
  target_include_directories(gis PRIVATE . include)
  target_include_directories(gis SYSTEM PRIVATE ${GDAL_INCLUDE_DIRS})
  target_compile_definitions(gis PRIVATE COVARY_VERSION="${PROJECT_VERSION}")
  target_link_libraries(gis PRIVATE platform ${GDAL_LIBRARY} Threads::Threads m)
  set_target_properties(gis PROPERTIES PREFIX "" BUILD_WITH_INSTALL_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${library_folder}/covary)
  add_dependencies(covary gis)
  install(TARGETS gis DESTINATION ${CMAKE_INSTALL_LIBDIR}/covary)
else()
  message(STATUS "Building without GDAL, and so without GIS files")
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
