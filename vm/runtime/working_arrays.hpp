#pragma once

// A page whose newest bytes are on a GPU is closed to the host. If an array's header lies in it, or another array, then
// each look at the length or at that neighbour waits for the GPU and brings the page back. Large arrays have pages of
// their own anyway. For small ones that costs up to two pages each, so only those get them that are likely to be few
// and to last: the program's own arrays of numbers that the interpreter makes, on a machine with a GPU.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Whether loops could run on a GPU of this node, judged without starting its driver.
bool may_have_gpu();

/// For an array that `maker` is about to allocate. A positive answer is counted.
bool is_working_array(const Method& maker, const Class& array_class, std::int32_t length);
/// Its elements start on a page, and share none.
Object* new_working_array(JavaThread& thread, Class& array_class, std::int32_t length);

}  // namespace cojvm::vm
