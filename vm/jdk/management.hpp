#pragma once

// What the files behind java.lang.management share.

#include "vm/runtime/directory/collection_log.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// On the first node: the VM's uptime at a reading of Node::nano_time.
std::int64_t uptime_milliseconds(std::int64_t nano_time);

/// On the first node, from now on.
void print_collections(JavaThread& thread);

/// In all nodes' slices, garbage included.
std::uint64_t used_heap_bytes(JavaThread& thread);
/// A MemoryUsage.
Object* heap_usage(JavaThread& thread, std::uint64_t used_bytes);

Object* heap_pool_bean(JavaThread& thread);
Object* collector_bean(JavaThread& thread, Collector collector);
/// A GcInfo, from a collector bean's GcInfoBuilder.
Object* new_gc_info(JavaThread& thread, Object* builder, const Collection& collection);

}  // namespace cojvm::vm::jdk
