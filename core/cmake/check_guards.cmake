# Fails if the OBJECTS call a routine of linear algebra that is not among the GUARDED.
execute_process(COMMAND ${NM} --undefined-only ${OBJECTS} OUTPUT_VARIABLE symbols
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " (cblas|LAPACKE|gsl_blas|gsl_linalg|gsl_eigen)_[A-Za-z0-9_]+" called
       "${symbols}")
list(TRANSFORM called STRIP)
list(REMOVE_DUPLICATES called)
list(REMOVE_ITEM called ${GUARDED})
if(called)
  message(FATAL_ERROR "Add a GUARD to core/base/blas.c for: ${called}")
endif()
