cojvm_layer(monitors USES cojvm_heap)
target_link_libraries(cojvm_monitors PRIVATE cojvm_hlrc)
