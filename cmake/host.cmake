# The host platform: kernels compile as C and run on fibers.
#
# Each file gets only the options that it needs, so a compiler cache can share it between builds.

set(KILN_DEFAULT_TARGETS gfx942)

# These kernels run to be checked, not timed. -O1 builds twice as fast as -O2, and what is left out
# of it takes two fifths of GCC's time to gain a tenth of theirs.
set(KILN_KERNEL_OPTIONS -O1 -fno-strict-aliasing -Wno-psabi)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND KILN_KERNEL_OPTIONS -Wno-maybe-uninitialized --param=max-inline-insns-single=20
    -ftrack-macro-expansion=0 -fira-algorithm=priority -fira-region=one
    -fno-ipa-modref -fno-ipa-pure-const -fno-ipa-reference
    -fno-tree-bit-ccp -fno-tree-ch -fno-tree-copy-prop -fno-tree-dominator-opts
    -fno-tree-loop-optimize -fno-tree-pta -fno-tree-reassoc -fno-tree-sink -fno-tree-slsr
    -fno-compare-elim -fno-cprop-registers -fno-dse -fno-forward-propagate -fno-if-conversion
    -fno-if-conversion2 -fno-move-loop-invariants -fno-shrink-wrap -fno-split-wide-types
    -fno-thread-jumps)
endif()
if(KILN_SANITIZERS STREQUAL thread) # it cannot follow fibers, so no kernel runs under it
  list(APPEND KILN_KERNEL_OPTIONS -DKILN_HOST_EMPTY_KERNELS)
endif()

function(kiln_describe_chip)
  string(TOUPPER "KILN_HOST_${KILN_TARGET_NAMES};KILN_HOST_${KILN_FIRST_FAMILY}" chip)
  set_property(SOURCE ${ARGN} PROPERTY COMPILE_DEFINITIONS ${chip}
    KILN_HOST_TARGET="${KILN_TARGET_NAMES}"
    KILN_WAVE_SIZE=${KILN_FIRST_WAVE_SIZE}
    KILN_HOST_SHARED_BYTES=${KILN_FIRST_SHARED_BYTES})
endfunction()

function(kiln_compile_kernels source)
  set_source_files_properties("${source}" PROPERTIES
    LANGUAGE C COMPILE_OPTIONS "${KILN_KERNEL_OPTIONS}")
  kiln_describe_chip("${source}")
endfunction()

# A sample leaves out the other instances, and the scheduler, which touches none of a kernel's data.
function(kiln_sanitize_library)
  get_target_property(sources kiln SOURCES)
  if(KILN_SANITIZE_SAMPLE)
    list(TRANSFORM KILN_UNSAMPLED_SOURCES PREPEND "${KILN_GENERATED_DIR}/")
    list(REMOVE_ITEM sources ${KILN_UNSAMPLED_SOURCES} "${simulator}/barriers.c" "${simulator}/simulator.c")
  endif()
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${KILN_SANITIZER_OPTIONS})
endfunction()

macro(kiln_set_up_platform)
  set(simulator "${runtime}/platform/host")
  file(GLOB host_sources CONFIGURE_DEPENDS "${simulator}/*.c")
  if(NOT KILN_TARGET_NAMES STREQUAL sm_90)
    list(FILTER host_sources EXCLUDE REGEX "/hopper_[a-z]*[.]c$")
  endif()
  target_sources(kiln PRIVATE ${host_sources})
  kiln_describe_chip(${host_sources} "${runtime}/platform/hopper_absent.c")
  kiln_sanitize_library()
  set_property(SOURCE "${simulator}/hopper_wgmma.c" "${simulator}/matrix_model.c"
    APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast $<$<CONFIG:Release>:-O2>)
endmacro()
