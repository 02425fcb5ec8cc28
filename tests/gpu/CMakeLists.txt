cojvm_unit_test(gpu USES cojvm_gpu)

set(simulated --parallel=cuda --stress simulated-gpu)
set(only_about_transfers FreshResults ResidentArrays ScatteredRows SettledSweeps SmallRegions WatchedPages)
file(GLOB own_programs CONFIGURE_DEPENDS *.java)
foreach(program ${own_programs})
  cmake_path(GET program STEM name)
  cojvm_statistics_test(gpu/simulated-two-nodes/${name} ${program} simulated ${simulated} -n 2)
  if(name IN_LIST only_about_transfers)
    continue()
  endif()
  cojvm_statistics_test(gpu/host/${name} ${program} host --parallel=host -n 2)
  cojvm_statistics_test(gpu/host-compiled/${name} ${program} host --parallel=host --stress compile-at-once)
endforeach()

file(GLOB common_programs CONFIGURE_DEPENDS ../programs/parallel/*.java)
foreach(program ${own_programs} ${common_programs})
  cmake_path(GET program STEM name)
  cojvm_statistics_test(gpu/simulated/${name} ${program} simulated ${simulated})
endforeach()
cojvm_statistics_test(gpu/small-device/Batches ${CMAKE_CURRENT_SOURCE_DIR}/Batches.java simulated ${simulated}
  --gpu-memory 24m)
cojvm_statistics_test(gpu/small-device/SumsInPlace ${CMAKE_CURRENT_SOURCE_DIR}/SumsInPlace.java simulated ${simulated}
  --gpu-memory 48m)
foreach(name Batches SettledSweeps Tiles)
  cojvm_statistics_test(gpu/three-devices/${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.java simulated ${simulated}
    -Dcojvm.simulated.devices=3)
endforeach()
add_test(NAME gpu/same-numbers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same-numbers.sh ${COJVM_JAVA_HOME}/bin/java
  ${PROJECT_BINARY_DIR} --stress simulated-gpu)
set(sweeps ${CMAKE_CURRENT_SOURCE_DIR}/special/LongSweeps.java)
cojvm_statistics_test(gpu/auto/LongSweeps ${sweeps} host --parallel=auto -n 2)
cojvm_statistics_test(gpu/auto/HiddenWork ${CMAKE_CURRENT_SOURCE_DIR}/special/HiddenWork.java host --parallel=auto)

add_test(NAME gpu/notes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/notes.sh ${COJVM_JAVA_HOME}/bin/java ${PROJECT_BINARY_DIR})
cojvm_statistics_test(gpu/collecting/PlainLoops ${CMAKE_CURRENT_SOURCE_DIR}/PlainLoops.java host --parallel=host -n 2
  --stress collect-often)

set(faulty ${CMAKE_CURRENT_SOURCE_DIR}/special/FaultyDevice.java)
cojvm_statistics_test(gpu/broken-device/falls-back ${faulty} simulated ${simulated} -Dcojvm.simulated.kernels=1)
cojvm_statistics_test(gpu/full-device/falls-back ${faulty} simulated ${simulated} -Dcojvm.simulated.bytes=5000000)
cojvm_statistics_test(gpu/broken-device/stops ${faulty} simulated ${simulated} -Dcojvm.simulated.kernels=4)
set_tests_properties(gpu/broken-device/stops PROPERTIES
  PASS_REGULAR_EXPRESSION "has broken down, after FaultyDevice.large:[0-9]+ had written some of its results")
cojvm_statistics_test(gpu/simulated/NoCuda ${CMAKE_CURRENT_SOURCE_DIR}/special/NoCuda.java simulated ${simulated} -n 2)
