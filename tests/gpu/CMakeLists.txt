include(${PROJECT_SOURCE_DIR}/cmake/StatisticsTests.cmake)

cojvm_unit_test(gpu USES cojvm_gpu)

set(simulated --parallel=cuda --stress simulated-gpu)
file(GLOB own_programs CONFIGURE_DEPENDS *.java)
foreach(program ${own_programs})
  cmake_path(GET program STEM name)
  cojvm_statistics_test(gpu/host/${name} ${program} host --parallel=host -n 2)
  cojvm_statistics_test(gpu/host-compiled/${name} ${program} host --parallel=host --stress compile-at-once)
  cojvm_statistics_test(gpu/simulated-two-nodes/${name} ${program} simulated ${simulated} -n 2)
endforeach()

file(GLOB common_programs CONFIGURE_DEPENDS ../programs/parallel/*.java)
foreach(program ${own_programs} ${common_programs})
  cmake_path(GET program STEM name)
  cojvm_statistics_test(gpu/simulated/${name} ${program} simulated ${simulated})
endforeach()
cojvm_statistics_test(gpu/small-device/Batches ${CMAKE_CURRENT_SOURCE_DIR}/Batches.java simulated ${simulated}
  --gpu-memory 24m)
