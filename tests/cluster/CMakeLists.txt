add_executable(cluster_test collection_test.cpp monitors_test.cpp pages_test.cpp test_node.cpp)
target_link_libraries(cluster_test PRIVATE cojvm_monitors GTest::gtest)
set_target_properties(cluster_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# cluster_run(NAME NODES [ENVIRONMENT setting...] [FLAGS flag...])
function(cluster_run name nodes)
  cmake_parse_arguments(ARG "" "" "ENVIRONMENT;FLAGS" ${ARGN})
  set(launch)
  if(nodes GREATER 1)
    set(launch mpirun -n ${nodes} --allow-run-as-root --oversubscribe --bind-to none --host localhost
      --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader --mca mpi_yield_when_idle 1
      --mca orte_tmpdir_base ${CMAKE_CURRENT_BINARY_DIR}/${name})
  endif()
  add_test(NAME cluster/${name} COMMAND ${launch} $<TARGET_FILE:cluster_test> ${ARG_FLAGS})
  set_tests_properties(cluster/${name} PROPERTIES
    TIMEOUT 300 ENVIRONMENT "UCX_HANDLE_ERRORS=none;UCX_DEBUG_SIGNO=0;${ARG_ENVIRONMENT}")
endfunction()

foreach(nodes 1 2 3 8)
  cluster_run(${nodes}-nodes ${nodes})
endforeach()
cluster_run(tcp 3 ENVIRONMENT UCX_TLS=tcp,self)
cluster_run(collect-often 3 FLAGS --collect-often)
cluster_run(delay-messages 4 FLAGS --delay-messages)
cluster_run(tiny-page-cache 3 FLAGS --tiny-page-cache)
cluster_run(large-heap 2 FLAGS --large-heap --gtest_filter=LargeHeap.*)

# One node only: several need SIGSEGV for themselves.
cojvm_sanitized_test(cluster USES GTest::gtest)
