# Every FOLDER/test_*.c is a program, and every FOLDER/test_*.py a unittest module. A folder named
# after an operation is left out when the build has none of its instances. Exit status 77 skips.

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(kiln_test_support STATIC ${support_sources})
target_link_libraries(kiln_test_support PUBLIC kiln_harness Threads::Threads)
target_include_directories(kiln_test_support PUBLIC "${PROJECT_SOURCE_DIR}/runtime")

function(kiln_add_test name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set(environment
    "KILN_BENCH=$<TARGET_FILE:kiln-bench>"
    "KILN_GENERATED_DIR=${KILN_GENERATED_DIR}"
    "KILN_BUILD_DIR=${PROJECT_BINARY_DIR}"
    "KILN_CMAKE=${CMAKE_COMMAND}"
    PYTHONDONTWRITEBYTECODE=1
    # A fake stack for each of thousands of fibers would take minutes.
    ASAN_OPTIONS=detect_stack_use_after_return=0:allocator_may_return_null=1)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endfunction()

# The PyTorch tests run on the wheel, which pytorch.install makes from this build's library. Without
# PyTorch they are skipped. With a Python that was named for them, they fail instead.
set(KILN_TORCH_PYTHON "" CACHE FILEPATH "A Python with PyTorch and scikit-build-core")
set(wheel_folder "${PROJECT_BINARY_DIR}/wheel")
function(kiln_add_pytorch_test name)
  if(KILN_TORCH_PYTHON)
    kiln_add_test(${name} "${KILN_TORCH_PYTHON}" ${ARGN})
    set_property(TEST ${name} PROPERTY SKIP_RETURN_CODE)
  else()
    kiln_add_test(${name} "${Python3_EXECUTABLE}" ${ARGN})
  endif()
  set_property(TEST ${name} PROPERTY LABELS python)
  set_property(TEST ${name} PROPERTY ENVIRONMENT_MODIFICATION
    "PYTHONPATH=path_list_prepend:${wheel_folder}/site"
    "PYTHONPATH=path_list_prepend:${PROJECT_SOURCE_DIR}/examples/pytorch")
endfunction()

kiln_add_pytorch_test(pytorch.install tests/support/install_wheel.py ${KILN_PLATFORM} "${wheel_folder}")
set_tests_properties(pytorch.install PROPERTIES FIXTURES_SETUP wheel)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.c */test_*.py)
foreach(test IN LISTS tests)
  string(REGEX MATCH "^(.+)/test_(.+)[.](c|py)$" ignored "${test}")
  set(folder "${CMAKE_MATCH_1}")
  set(name "${CMAKE_MATCH_1}.${CMAKE_MATCH_2}")
  set(language "${CMAKE_MATCH_3}")
  if(folder IN_LIST KILN_ALL_OPERATIONS AND NOT folder IN_LIST KILN_BUILT_OPERATIONS)
    continue()
  endif()
  if(language STREQUAL c)
    add_executable(test.${name} "${test}")
    target_link_libraries(test.${name} PRIVATE kiln_test_support)
    set_target_properties(test.${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
    kiln_add_test(${name} test.${name})
  elseif(folder STREQUAL pytorch)
    kiln_add_pytorch_test(${name} -m unittest "tests/${test}")
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED wheel)
  else()
    kiln_add_test(${name} "${Python3_EXECUTABLE}" -m unittest "tests/${test}")
    set_tests_properties(${name} PROPERTIES LABELS python)
  endif()
endforeach()

# Each instance on shapes derived from its own tile, with exact and with dense data.
foreach(operation IN LISTS KILN_BUILT_OPERATIONS)
  foreach(init IN ITEMS integers normal)
    kiln_add_test(${operation}.tiles_${init}
      "${Python3_EXECUTABLE}" tests/support/run_tile_tests.py ${operation} ${init})
  endforeach()
endforeach()

add_subdirectory(platform)
if(KILN_PLATFORM STREQUAL amd)
  add_subdirectory(disassembly)
endif()
if(KILN_SANITIZERS MATCHES fuzzer-no-link)
  add_subdirectory(fuzz)
endif()
