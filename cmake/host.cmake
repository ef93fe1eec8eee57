# The host platform: kernels compile as C and run on fibers.

set(KILN_DEFAULT_TARGETS gfx942)

macro(kiln_set_up_platform)
  file(GLOB host_sources CONFIGURE_DEPENDS "${runtime}/platform/host/*.c")
  target_sources(kiln PRIVATE ${host_sources})
  string(TOUPPER "${KILN_TARGET_NAMES}" chip)
  string(TOUPPER "${KILN_FIRST_FAMILY}" family)
  target_compile_definitions(kiln PRIVATE
    KILN_HOST_TARGET="${KILN_TARGET_NAMES}"
    KILN_HOST_${chip}
    KILN_HOST_${family}
    KILN_WAVE_SIZE=${KILN_FIRST_WAVE_SIZE}
    KILN_HOST_SHARED_BYTES=${KILN_FIRST_SHARED_BYTES})
endmacro()

# These kernels run to be checked, not timed. -O1 builds twice as fast as -O2, and the passes left
# out of it take a third of GCC's time to gain a twentieth of theirs.
set(KILN_KERNEL_OPTIONS -O1 -fno-strict-aliasing -Wno-psabi)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND KILN_KERNEL_OPTIONS -Wno-maybe-uninitialized --param=max-inline-insns-single=20
    -fno-tree-pta -fno-tree-dominator-opts -fno-tree-loop-optimize -fno-dse
    -fno-forward-propagate -fno-move-loop-invariants)
endif()

function(kiln_compile_kernels source)
  set_source_files_properties("${source}" PROPERTIES
    LANGUAGE C COMPILE_OPTIONS "${KILN_KERNEL_OPTIONS}")
  cmake_path(GET source STEM name)
  cmake_path(IS_PREFIX KILN_GENERATED_DIR "${source}" is_instance)
  if(KILN_SANITIZE_SAMPLE AND is_instance AND NOT name IN_LIST KILN_SAMPLED_INSTANCES)
    set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all -g0)
  elseif(KILN_SANITIZERS STREQUAL thread) # it cannot follow fibers, so no kernel runs under it
    set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all -g0 -O0)
  endif()
endfunction()
