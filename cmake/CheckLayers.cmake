# cmake -DROOT=folder -DLAYERS="lowest;...;highest" -P CheckLayers.cmake

# Complains of each line of the sources that matches a regular expression.
function(forbid sources pattern complaint)
  foreach(source ${sources})
    file(STRINGS ${ROOT}/${source} lines REGEX "${pattern}")
    if(lines)
      message(SEND_ERROR "${source} ${complaint}: ${lines}")
    endif()
  endforeach()
endfunction()

set(include "^ *# *include *[\"<](\\.\\.?/)*")
set(higher ${LAYERS} tests)
file(GLOB_RECURSE strays RELATIVE ${ROOT} ${ROOT}/vm/*.?pp)

foreach(layer ${LAYERS})
  list(POP_FRONT higher)
  list(JOIN higher "|" later_layers)
  file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/${layer}/*.?pp)
  list(REMOVE_ITEM strays ${sources})
  forbid("${sources}" "${include}(${later_layers})/" "uses a higher layer")
  forbid("${sources}" "^ *# *include *\"\\.\\./" "includes by a relative path")

  if(layer MATCHES "^(jit|gpu)$")
    forbid("${sources}" "${include}vm/(jdk|jni)/" "uses the JDK's layer")
  endif()
  if(layer MATCHES "^(vm/|jit$|gpu$)" AND NOT layer STREQUAL "vm/jdk")
    list(REMOVE_ITEM sources vm/classfile/spec_names.hpp)
    forbid("${sources}" "^[^/]*\"[[(L]*(java|jdk|sun|com/sun)/" "names a class of the JDK")
  endif()
endforeach()

if(strays)
  message(SEND_ERROR "These belong to no layer: ${strays}")
endif()
