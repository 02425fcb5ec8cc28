# Seeded programs must give stock java's output when interpreted, when compiled once hot, and in each tier.
# So must their kernels, on the cores and on a simulated GPU.
set(COJVM_GENERATED_PROGRAMS 4 CACHE STRING "How many seeded Java programs to generate and test")
foreach(seed RANGE 1 ${COJVM_GENERATED_PROGRAMS})
  set(program ${CMAKE_CURRENT_BINARY_DIR}/Generated${seed}.java)
  set(kernels ${CMAKE_CURRENT_BINARY_DIR}/Kernels${seed}.java)
  list(APPEND programs ${program} ${kernels})
  cojvm_program_test(interpreted/generated/${seed} ${program} 1 -Xint)
  cojvm_program_test(one-node/generated/${seed} ${program} 1)
  foreach(mode baseline-only quick-only compile-at-once)
    cojvm_program_test(${mode}/generated/${seed} ${program} 1 --stress ${mode})
  endforeach()
  cojvm_program_test(moving/generated/${seed} ${program} 2 --placement=auto --stress compile-at-once)
  cojvm_program_test(gpu/host/generated/${seed} ${kernels} 1)
  cojvm_statistics_test(gpu/simulated/generated/${seed} ${kernels} simulated --parallel=cuda --stress simulated-gpu)
endforeach()

file(GLOB generator *.java)
add_custom_command(OUTPUT ${programs} DEPENDS ${generator}
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all -Werror -d generator ${generator}
  COMMAND ${COJVM_JAVA_HOME}/bin/java -cp generator ProgramGenerator . 1 ${COJVM_GENERATED_PROGRAMS}
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:none -nowarn -d classes ${programs})
add_custom_target(generated_programs ALL DEPENDS ${programs})
