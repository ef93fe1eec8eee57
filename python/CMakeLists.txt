# The wheel: kiln_torch's native module, with the library linked in, and kiln-bench.
# `pip install .` runs this through scikit-build-core; docs/pytorch.md has the settings.
cmake_minimum_required(VERSION 3.25)
project(kiln_torch LANGUAGES C CXX)

set(KILN_PREFIX "" CACHE PATH "An installed Kiln to link, instead of compiling the kernels again")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# The module must match the PyTorch that it will run with. pip hides that one from the build, by
# setting the variables that the second try unsets.
foreach(changes IN ITEMS "" "--unset=PYTHONNOUSERSITE;--unset=PYTHONPATH")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env ${changes} "${Python_EXECUTABLE}" find_torch.py
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" RESULT_VARIABLE status
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_VARIABLE complaint)
  if(status EQUAL 0)
    break()
  endif()
endforeach()
if(NOT status EQUAL 0)
  message(FATAL_ERROR "Install PyTorch 2.10 or later for ${Python_EXECUTABLE} first. With an "
    "installer other than pip, also pass --no-build-isolation.\n${complaint}")
endif()
list(POP_FRONT answer torch_version torch_platform torch_folder)

if(KILN_PREFIX)
  find_package(kiln CONFIG REQUIRED PATHS "${KILN_PREFIX}" NO_DEFAULT_PATH)
  set(KILN_PLATFORM "${kiln_PLATFORM}")
  install(PROGRAMS "${KILN_PREFIX}/bin/kiln-bench" DESTINATION "${SKBUILD_SCRIPTS_DIR}")
else()
  if(NOT KILN_PLATFORM AND torch_platform STREQUAL host)
    set(KILN_PLATFORM host CACHE STRING "")
  elseif(NOT KILN_PLATFORM)
    execute_process(COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/../cmake/detect-gpu.sh"
      OUTPUT_VARIABLE detected OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "[^ ,]+" detected "${detected}")
    list(POP_FRONT detected platform)
    set(KILN_PLATFORM "${platform}" CACHE STRING "")
    set(KILN_TARGETS "${detected}" CACHE STRING "")
  endif()
  set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
  add_subdirectory(.. kiln)
  install(TARGETS kiln-bench DESTINATION "${SKBUILD_SCRIPTS_DIR}")
endif()
if(NOT KILN_PLATFORM MATCHES "^(host|${torch_platform})$")
  message(FATAL_ERROR "Kiln is being built for ${KILN_PLATFORM}, but PyTorch ${torch_version} is "
    "for ${torch_platform}.")
endif()
message(STATUS "kiln_torch: the ${KILN_PLATFORM} platform, PyTorch ${torch_version}")

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(_native MODULE WITH_SOABI ${sources})
# One unit, since nearly all the time goes into PyTorch's headers.
set_target_properties(_native PROPERTIES
  CXX_STANDARD 20 CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(_native PRIVATE
  AT_PER_OPERATOR_HEADERS KILN_TORCH_GPU=$<NOT:$<STREQUAL:${KILN_PLATFORM},host>>)
target_compile_options(_native PRIVATE -O1 -Wall -Wno-dangling-reference $<$<BOOL:${KILN_STRICT}>:-Werror>)
# conda keeps PyTorch's headers in its prefix.
find_path(torch_headers ATen/core/Tensor.h
  PATHS "${torch_folder}/include" "${torch_folder}/../../../../include" NO_DEFAULT_PATH REQUIRED)
target_include_directories(_native SYSTEM PRIVATE "${torch_headers}")

# These are loaded before the module is, so it needs no path to them.
set(torch_libraries c10 torch_cpu)
if(KILN_PLATFORM STREQUAL nvidia)
  list(APPEND torch_libraries torch_cuda)
elseif(KILN_PLATFORM STREQUAL amd)
  list(APPEND torch_libraries torch_hip)
endif()
list(TRANSFORM torch_libraries REPLACE ".+" "${torch_folder}/lib/lib\\0.so")
target_link_libraries(_native PRIVATE kiln::kiln ${torch_libraries})
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

file(CONFIGURE OUTPUT built_with.txt CONTENT "${torch_version}")
install(TARGETS _native DESTINATION kiln_torch)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/built_with.txt" DESTINATION kiln_torch)
