# Only `./dev fuzz` builds this, since it needs clang's libFuzzer.
add_executable(fuzz EXCLUDE_FROM_ALL fuzz/fuzz.c)
target_compile_definitions(fuzz PRIVATE READERS="${CMAKE_CURRENT_LIST_DIR}/readers.lua")
target_link_libraries(fuzz PRIVATE binding PkgConfig::LUA -fsanitize=fuzzer)
