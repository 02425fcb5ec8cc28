cojvm_unit_test(jit USES cojvm_jit)

file(GLOB programs CONFIGURE_DEPENDS *.java)
foreach(program ${programs})
  cmake_path(GET program STEM name)
  cojvm_statistics_test(jit/${name} ${program} none)
  cojvm_statistics_test(jit/at-once/${name} ${program} none --stress compile-at-once)
  cojvm_statistics_test(jit/two-nodes/${name} ${program} none --stress compile-at-once -n 2)
endforeach()
