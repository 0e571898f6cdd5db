# find_package(Covary) gives the targets Covary::covary and Covary::plugin, and covary_add_plugin.
include("${CMAKE_CURRENT_LIST_DIR}/CovaryTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/CovaryPlugin.cmake")
