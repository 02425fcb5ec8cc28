# Seeded programs must give stock java's output when interpreted, when compiled once hot, and when compiled at once.
set(COJVM_GENERATED_PROGRAMS 4 CACHE STRING "How many seeded Java programs to generate and test")
foreach(seed RANGE 1 ${COJVM_GENERATED_PROGRAMS})
  set(program ${CMAKE_CURRENT_BINARY_DIR}/Generated${seed}.java)
  list(APPEND programs ${program})
  cojvm_program_test(interpreted/generated/${seed} ${program} 1 -Xint)
  cojvm_program_test(one-node/generated/${seed} ${program} 1)
  cojvm_program_test(compile-at-once/generated/${seed} ${program} 1 --stress compile-at-once)
endforeach()

add_custom_command(OUTPUT ${programs} DEPENDS ProgramGenerator.java
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all -Werror -d generator ${CMAKE_CURRENT_SOURCE_DIR}/ProgramGenerator.java
  COMMAND ${COJVM_JAVA_HOME}/bin/java -cp generator ProgramGenerator . 1 ${COJVM_GENERATED_PROGRAMS}
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:none -nowarn -d classes ${programs})
add_custom_target(generated_programs ALL DEPENDS ${programs})
