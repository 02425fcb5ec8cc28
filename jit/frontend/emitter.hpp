#pragma once

#include <llvm/Analysis/TargetFolder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <optional>

#include "jit/machine_code.hpp"
#include "vm/runtime/frames.hpp"

namespace cojvm::jit {

/// LLVM's instruction builder, with Java's types and the heap's layout.
class Emitter : public llvm::IRBuilder<llvm::TargetFolder> {
 public:
  explicit Emitter(llvm::Module& module);
  explicit Emitter(llvm::Instruction* before);

  llvm::Module& module() const { return module_; }
  llvm::Function& function() const { return *GetInsertBlock()->getParent(); }
  llvm::BasicBlock* new_block(const char* name = "");
  llvm::AllocaInst* new_variable(llvm::Type* type);

  llvm::Type* stack_type(vm::BasicType type);
  llvm::Type* memory_type(vm::BasicType type);
  llvm::Value* to_stack(llvm::Value* stored, vm::BasicType type);
  llvm::Value* to_memory(llvm::Value* value, vm::BasicType type);
  /// To and from the 64 bits of a vm::Value.
  llvm::Value* to_bits(llvm::Value* value);
  llvm::Value* from_bits(llvm::Value* bits, llvm::Type* type);

  llvm::Constant* null() { return llvm::ConstantPointerNull::get(getPtrTy()); }
  /// A number that is the same on every node, or that never reaches machine code.
  llvm::Constant* fixed_address(const void* pointer);
  llvm::Constant* address(const vm::Object* object) { return fixed_address(object); }
  /// All else is reached through a link.
  llvm::Constant* address(Link link);
  llvm::Constant* address(const void* native) { return address({Link::Kind::native, native}); }
  llvm::Constant* address(const vm::Class* klass) { return address({Link::Kind::klass, klass}); }
  llvm::Constant* address(const vm::Method* method) { return address({Link::Kind::method, method}); }
  llvm::Constant* address(const vm::CodeSite* site) { return address({Link::Kind::site, site}); }
  llvm::Value* constant(vm::Value value, vm::BasicType type);
  /// The inverse of `address` and `fixed_address`; null for anything else.
  template <typename T = vm::Object>
  static T* constant_at(const llvm::Value* value) {
    return static_cast<T*>(constant_address(value));
  }

  llvm::Value* at(llvm::Value* base, std::uint64_t offset);
  llvm::Value* element(llvm::Value* array, llvm::Value* index, vm::BasicType type);
  llvm::Value* load_class_id(llvm::Value* object);
  llvm::Value* load_length(llvm::Value* array);

  struct Element {
    llvm::Value* array;
    llvm::Value* index;
  };
  // These two recognise loads until LLVM rewrites their addresses.
  /// Nothing for other instructions, and for a constant element of a constant array.
  static std::optional<Element> element_read_by(llvm::Instruction& instruction);
  /// The object, or null if the load is of something else.
  static const llvm::Value* class_id_read_by(const llvm::LoadInst& load);

  /// Accesses with different tags never touch the same memory.
  llvm::MDNode* alias_tag(const std::string& name);
  llvm::MDNode* alias_tag(const vm::Field& field);
  llvm::MDNode* alias_tag(vm::BasicType element_type);
  llvm::LoadInst* load(llvm::Type* type, llvm::Value* place, llvm::MDNode* tag);
  llvm::StoreInst* store(llvm::Value* value, llvm::Value* place, llvm::MDNode* tag);

  /// Goes on in a new block if `condition` holds, and returns the rarely taken block for when it does not.
  llvm::BasicBlock* expect(llvm::Value* condition);
  llvm::MDNode* weights(std::uint32_t first, std::uint32_t second);

  /// Calls a function that is known by name until a later pass or the linker supplies it.
  llvm::CallInst* call_named(llvm::StringRef name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments,
                             llvm::MemoryEffects effects);
  /// Calls a function of this process.
  template <typename Result, typename... Parameters>
  llvm::CallInst* call_native(Result (*native)(Parameters...) noexcept,
                              const std::array<llvm::Value*, sizeof...(Parameters)>& arguments) {
    auto* type = llvm::FunctionType::get(native_type<Result>(), {native_type<Parameters>()...}, false);
    llvm::CallInst* call = CreateCall(type, address(reinterpret_cast<const void*>(native)), arguments);
    call->setDoesNotThrow();
    return call;
  }

 private:
  static void* constant_address(const llvm::Value* value);
  llvm::LoadInst* load_header(llvm::Value* object, std::size_t offset);

  template <typename T>
  llvm::Type* native_type() {
    if constexpr (std::is_void_v<T>) {
      return getVoidTy();
    } else if constexpr (std::is_pointer_v<T> || std::is_reference_v<T>) {
      return getPtrTy();
    } else {
      static_assert(sizeof(T) >= 4 && !std::is_floating_point_v<T>, "narrow values would need the ABI's extensions");
      return getIntNTy(sizeof(T) * 8);
    }
  }

  llvm::Module& module_;
};

/// The value as a call of the named function, or null.
llvm::CallInst* as_call_of(llvm::Value* value, llvm::StringRef name);
std::vector<llvm::CallInst*> calls_of(llvm::Function& caller, llvm::StringRef name);

}  // namespace cojvm::jit
