add_executable(example_batchnorm_bwd batchnorm_bwd.c)
target_link_libraries(example_batchnorm_bwd PRIVATE kiln::kiln)
if(batchnorm_bwd IN_LIST KILN_BUILT_OPERATIONS)
  add_test(NAME examples.batchnorm_bwd COMMAND example_batchnorm_bwd)
  set_tests_properties(examples.batchnorm_bwd PROPERTIES
    PASS_REGULAR_EXPRESSION "channel 0: dscale 2.5, dbias 3, dx 0.25 -0.25 0.75 -0.75\nchannel 1: dscale 0, dbias 4, dx 0 0 0 0")
endif()
