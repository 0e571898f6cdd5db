# A project of its own, on a Covary installed in PREFIX:
#   cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(CovaryExample LANGUAGES C)

find_package(Covary 0.1 REQUIRED)

add_executable(fit fit.c)
target_link_libraries(fit PRIVATE Covary::covary)
add_executable(predict predict.c)
target_link_libraries(predict PRIVATE Covary::covary)

covary_add_plugin(cauchy cauchy.c)
