cojvm_unit_test(jdk USES cojvm_vm_jni cojvm_vm_jdk)
# Nothing refers to most of the rows: they enrol themselves.
set_target_properties(jdk_test PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,cojvm_vm_jni,cojvm_vm_jdk")

add_custom_command(OUTPUT modules.stamp DEPENDS ${COJVM_JAVA_HOME}/lib/modules VERBATIM
  COMMAND ${COJVM_JAVA_HOME}/bin/jimage extract --dir modules
    --include "regex:/(java.base|java.instrument|java.management|java.rmi|jdk.management)/.*" ${COJVM_JAVA_HOME}/lib/modules
  COMMAND ${CMAKE_COMMAND} -E touch modules.stamp)
add_custom_target(jdk_modules DEPENDS modules.stamp)
add_dependencies(jdk_test jdk_modules cojvm_api cojvm_runtime)
target_compile_definitions(jdk_test PRIVATE
  COJVM_JDK_MODULES="${CMAKE_CURRENT_BINARY_DIR}/modules" COJVM_API_CLASSES="${PROJECT_BINARY_DIR}/api/classes"
  COJVM_RUNTIME_CLASSES="${PROJECT_BINARY_DIR}/vm/classes")
