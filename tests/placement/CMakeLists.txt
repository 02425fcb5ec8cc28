cojvm_unit_test(placement USES cojvm_vm_runtime)

foreach(name Talkers Crowd)
  cojvm_statistics_test(placement/${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.java none -n 2 --placement=auto)
  # The placer goes by what threads get done, which other tests would change.
  set_tests_properties(placement/${name} PROPERTIES RUN_SERIAL TRUE)
endforeach()
foreach(tier -Xint --stress=baseline-only --stress=compile-at-once --stress=collect-often)
  string(REGEX REPLACE "^-X|^--stress=" "" name ${tier})
  cojvm_statistics_test(placement/${name}/Travellers ${CMAKE_CURRENT_SOURCE_DIR}/Travellers.java none -n 3
    --stress move-threads ${tier})
endforeach()
cojvm_statistics_test(placement/PoolTasks ${CMAKE_CURRENT_SOURCE_DIR}/PoolTasks.java none -n 2 --stress move-threads)
cojvm_statistics_test(placement/Meetings ${CMAKE_CURRENT_SOURCE_DIR}/Meetings.java none -n 3 --placement=auto)
cojvm_statistics_test(placement/moving/Meetings ${CMAKE_CURRENT_SOURCE_DIR}/Meetings.java none -n 3
  --stress move-threads,collect-often)
foreach(name CachedRawMemory CarriedReads LocalZlib ObjectsFollowWriters ReadMostlyMap RemoteReads StripedCounter)
  cojvm_statistics_test(placement/${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.java none -n 2)
endforeach()
