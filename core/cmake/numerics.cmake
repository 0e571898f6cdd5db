# OpenBLAS, LAPACKE and GSL. The product links their archives and hides their names. So no library
# of a host can stand in for them, and their threads and error handler are not the host's.

# The OpenMP build of OpenBLAS shares the engine's threads, where another's would compete with them.
# Debian keeps each build in a folder of its own, and prefers the pthread one. Fedora adds an "o".
set(ENV{PKG_CONFIG_PATH}
    "$ENV{PKG_CONFIG_PATH}:/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openblas-openmp/pkgconfig")
pkg_get_variable(named_folder openblas libdir)
find_library(OPENBLAS_SHARED NAMES openblaso openblas_openmp openblas NAMES_PER_DIR
             HINTS ${named_folder} REQUIRED)
get_filename_component(folder ${OPENBLAS_SHARED} DIRECTORY)
get_filename_component(name ${OPENBLAS_SHARED} NAME_WE)
find_library(OPENBLAS_ARCHIVE NAMES ${name}.a ${name}.so PATHS ${folder} NO_DEFAULT_PATH REQUIRED)
find_library(GSL_ARCHIVE NAMES libgsl.a gsl NAMES_PER_DIR REQUIRED)
# Most builds of OpenBLAS include LAPACKE, and most need Fortran's library.
find_library(LAPACKE_ARCHIVE NAMES liblapacke.a lapacke NAMES_PER_DIR)
find_library(FORTRAN_LIBRARY NAMES libgfortran.so.5 gfortran NAMES_PER_DIR)
find_path(LAPACKE_INCLUDE_DIR lapacke.h PATH_SUFFIXES openblas lapacke REQUIRED)
find_path(GSL_INCLUDE_DIR gsl/gsl_version.h REQUIRED)

include(CheckCSourceRuns)
set(CMAKE_REQUIRED_LIBRARIES ${OPENBLAS_SHARED})
check_c_source_runs("int openblas_get_parallel(void);
                     int main(void) { return openblas_get_parallel() != 2; }" OPENBLAS_HAS_OPENMP)
unset(CMAKE_REQUIRED_LIBRARIES)
if(NOT OPENBLAS_HAS_OPENMP)
  set(found ${OPENBLAS_SHARED})
  foreach(stale OPENBLAS_HAS_OPENMP OPENBLAS_SHARED OPENBLAS_ARCHIVE)
    unset(${stale} CACHE)
  endforeach()
  message(FATAL_ERROR "Covary needs the OpenMP build of OpenBLAS, which ${found} is not. On Debian, "
                      "install libopenblas-openmp-dev; elsewhere, name it by -DOPENBLAS_SHARED=FILE.")
endif()
foreach(library ${OPENBLAS_ARCHIVE} ${GSL_ARCHIVE})
  if(NOT library MATCHES "\\.a$")
    message(WARNING "${library} is not an archive, so Covary will share it with any program that "
                    "loads Covary. See docs/installing.md.")
  endif()
endforeach()

add_library(private_gsl INTERFACE)
target_include_directories(private_gsl SYSTEM INTERFACE ${GSL_INCLUDE_DIR})
target_link_libraries(private_gsl INTERFACE ${GSL_ARCHIVE} OpenMP::OpenMP_C m)
target_link_options(private_gsl INTERFACE LINKER:--exclude-libs,ALL)

# A shared GSL or ScaLAPACK brings another BLAS along, so this must be loaded before them.
add_library(shared_openblas INTERFACE)
target_link_libraries(shared_openblas INTERFACE
  -Wl,--push-state,--no-as-needed ${OPENBLAS_SHARED} -Wl,--pop-state OpenMP::OpenMP_C)

set(lapacke $<$<BOOL:${LAPACKE_ARCHIVE}>:${LAPACKE_ARCHIVE}>)
add_library(private_numerics INTERFACE)
target_include_directories(private_numerics SYSTEM INTERFACE ${LAPACKE_INCLUDE_DIR} ${GSL_INCLUDE_DIR})
target_link_libraries(private_numerics INTERFACE
  -Wl,--start-group ${OPENBLAS_ARCHIVE} ${lapacke} ${GSL_ARCHIVE} -Wl,--end-group
  $<$<BOOL:${FORTRAN_LIBRARY}>:${FORTRAN_LIBRARY}> OpenMP::OpenMP_C m)

# For tests and benchmarks, which stand where a host would.
add_library(numerics INTERFACE)
target_include_directories(numerics SYSTEM INTERFACE ${LAPACKE_INCLUDE_DIR} ${GSL_INCLUDE_DIR})
target_link_libraries(numerics INTERFACE ${GSL_ARCHIVE} ${lapacke} ${OPENBLAS_SHARED}
                      OpenMP::OpenMP_C m)
