// Fields, elements, classes, allocation and monitors on the CPU.

#include "jit/cpu/lowering.hpp"
#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "jit/cpu/safepoints.hpp"
#include "vm/runtime/classes/coherence.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::BasicType;

namespace {

/// Each new target of a call site costs a compilation, and a unit's last version must not exit for one.
constexpr unsigned kMaxValuesTried = 6;
constexpr unsigned kVersionsThatGuess = 16;

/// Null unless this node knows what the descriptor means to the loader.
vm::Class* peek_type(vm::Object* loader, std::string_view descriptor) {
  if (descriptor.starts_with('L')) return vm::find_cached_class(loader, descriptor.substr(1, descriptor.size() - 2));
  if (!descriptor.starts_with('[')) return nullptr;
  if (descriptor.size() == 2) return &vm::primitive_array_class(vm::basic_type_of(descriptor.substr(1)));
  const vm::Class* component = peek_type(loader, descriptor.substr(1));
  return component != nullptr ? component->array_class.load() : nullptr;
}

}  // namespace

Operand MethodTranslator::of_type(Value* value, vm::Class* type) {
  if (type == nullptr || !(type->element().is_final() || type->element().is_primitive())) return {value};
  code_.build_in(*type);
  return {.value = value, .exact = type, .exact_since = value};
}

Operand MethodTranslator::of_declared_type(Value* value, const vm::Class& declarer, std::string_view descriptor) {
  return of_type(value, peek_type(declarer.loader, descriptor));
}

Operand MethodTranslator::value_constant(vm::Value value, BasicType type) {
  return type == BasicType::reference ? object_constant(value.object()) : Operand{ir_.constant(value, type)};
}

MethodTranslator::Order MethodTranslator::order_of(const vm::Field& field) const {
  if (field.has(vm::flag::kVolatile)) return Order::sequential;
  return vm::is_coherent(*top_->method.owner, field) ? Order::release : Order::plain;
}

void MethodTranslator::unless(Value* is_usual, llvm::function_ref<void()> slow_path) {
  llvm::BasicBlock* rare = ir_.expect(is_usual);
  llvm::BasicBlock* after = ir_.GetInsertBlock();
  ir_.SetInsertPoint(rare);
  slow_path();
  ir_.CreateBr(after);
  ir_.SetInsertPoint(after);
}

/// As Monitors::begin_access and end_access.
Value* MethodTranslator::with_token(Value* place, bool is_write, llvm::function_ref<Value*()> operation) {
  if (!vm::the_vm.is_distributed) return operation();
  note_talk();
  namespace block = monitors::block;
  Value* address = ir_.to_bits(place);
  Value* entry =
      ir_.CreatePtrAdd(ir_.address({Link::Kind::token_blocks}), ir_.CreateUDiv(address, ir_.getInt64(block::kBytes)));
  const auto set_in_flight_and_load_entry = [&](Value* in_flight) {
    ir_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
    store_thread_field(offsetof(vm::JavaThread, access_in_flight), in_flight);
    return ir_.CreateLoad(ir_.getInt8Ty(), entry, /*isVolatile=*/true);
  };

  Value* is_own = is_in_own_slice(ir_, place);
  Value* differs = ir_.CreateIsNotNull(
      ir_.CreateAnd(set_in_flight_and_load_entry(entry), is_write ? block::kMayWrite : block::kMayRead));
  unless(ir_.CreateXor(is_own, differs),
         [&] { ir_.call_native(runtime::begin_access, {thread_, site(), place, ir_.getInt32(is_write ? 1 : 0)}); });
  ir_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
  Value* result = operation();
  unless(ir_.CreateIsNull(ir_.CreateAnd(set_in_flight_and_load_entry(ir_.null()), block::kAttention)),
         [&] { ir_.call_native(runtime::end_access, {thread_, entry}); });
  return result;
}

Value* MethodTranslator::load_ordered(Value* place, BasicType type, Order order, llvm::MDNode* tag) {
  if (order == Order::plain) return ir_.to_stack(ir_.load(ir_.memory_type(type), place, tag), type);
  Value* stored = with_token(place, false, [&] {
    llvm::LoadInst* load = ir_.CreateLoad(ir_.memory_type(type), place);
    load->setAtomic(llvm::AtomicOrdering::SequentiallyConsistent);
    return load;
  });
  return ir_.to_stack(stored, type);
}

void MethodTranslator::store_ordered(Value* place, BasicType type, Value* value, Order order, llvm::MDNode* tag) {
  value = ir_.to_memory(value, type);
  if (order == Order::plain) {
    ir_.store(value, place, tag);
    return;
  }
  with_token(place, true, [&] {
    llvm::StoreInst* store = ir_.CreateStore(value, place);
    store->setAtomic(order == Order::release ? llvm::AtomicOrdering::Release
                                             : llvm::AtomicOrdering::SequentiallyConsistent);
    return store;
  });
}

Operand MethodTranslator::load_field(const Operand& holder, vm::Field& field) {
  vm::Object* known = Emitter::constant_at(holder.value);
  // Code that a failed cast guards may name a field that the constant does not have.
  const bool is_settled = known != nullptr && (field.is_static() ? field.owner->initialized.load()
                                                                 : vm::class_of(known).is_subtype_of(*field.owner));
  if (is_settled && field.is_constant) {
    const vm::Value value = vm::load_value(&known->at<std::byte>(field.offset), field.type);
    if (value.bits != 0 || !field.is_stable || field.has(vm::flag::kFinal)) {
      if (field.is_stable && field.descriptor.starts_with('[')) stable_arrays_.insert(value.object());
      return value_constant(value, field.type);
    }
  }
  Value* place = ir_.at(holder.value, field.offset);
  if (field.is_referent) {
    return {ir_.CreateLoad(ir_.getPtrTy(), place, /*isVolatile=*/true)};
  }
  if (field.is_always_reloaded && order_of(field) == Order::plain) {
    llvm::LoadInst* load = ir_.load(ir_.memory_type(field.type), place, ir_.alias_tag(field));
    load->setVolatile(true);
    return {ir_.to_stack(load, field.type)};
  }
  Value* loaded = load_ordered(place, field.type, order_of(field), ir_.alias_tag(field));
  if (is_settled && field.is_seldom_set) return guess_unchanged(loaded, *known, field);
  return of_declared_type(loaded, *field.owner, field.descriptor);
}

/// All such fields are read by the same few instructions, so it is the holder that earns distrust.
Operand MethodTranslator::guess_unchanged(Value* loaded, vm::Object& holder, const vm::Field& field) {
  vm::Object* value = vm::load_value(&holder.at<std::byte>(field.offset), field.type).object();
  Unit::Guess& guess = code_.unit.guesses[vm::Value::of(&holder).bits];
  const std::uint64_t bits = vm::Value::of(value).bits;
  if (std::exchange(guess.value, bits) != bits) ++guess.values_tried;
  if (guess.values_tried > kMaxValuesTried || code_.unit.versions > kVersionsThatGuess) return {loaded};
  const Operand constant = object_constant(value);
  assume(ir_.CreateICmpEQ(loaded, constant.value), ExitReason::changed_target);
  return constant;
}

void MethodTranslator::store_field(const Operand& holder, vm::Field& field, Value* value) {
  store_ordered(ir_.at(holder.value, field.offset), field.type, value, order_of(field), ir_.alias_tag(field));
}

Operand MethodTranslator::load_element(const Operand& array, Value* index, BasicType type) {
  vm::Object* known = Emitter::constant_at(array.value);
  const auto* position = llvm::dyn_cast<llvm::ConstantInt>(index);
  if (known != nullptr && position != nullptr && stable_arrays_.contains(known) &&
      position->getZExtValue() < static_cast<std::uint64_t>(known->length)) {
    const vm::Value value =
        vm::load_value(known->elements<std::byte>() + position->getZExtValue() * vm::bytes_of(type), type);
    if (value.bits != 0) {
      if (vm::class_of(known).component->is_array()) stable_arrays_.insert(value.object());
      return value_constant(value, type);
    }
  }
  const Order order = vm::is_coherent_element_load(*top_->method.owner, type) ? Order::release : Order::plain;
  Value* loaded = load_ordered(ir_.element(array.value, index, type), type, order, ir_.alias_tag(type));
  // Code that a failed cast guards may take an array for one of another kind.
  vm::Class* component = array.exact != nullptr && type == BasicType::reference ? array.exact->component : nullptr;
  return of_type(loaded, component != nullptr && !component->is_primitive() ? component : nullptr);
}

void MethodTranslator::store_element(const Operand& array, Value* index, BasicType type, const Operand& value) {
  const auto object_array_id = [&] {
    const vm::Class* objects = vm::object_class().array_class.load();
    return ir_.getInt32(objects != nullptr ? raw(objects->id) : 0);
  };
  if (type == BasicType::reference && value.value != ir_.null()) {
    Value* fits = array.exact != nullptr && array.exact->is_array()
                      ? is_instance(value, *array.exact->component, true)
                      : ir_.call_named(kCanStore, ir_.getInt1Ty(), {array.value, value.value, object_array_id()},
                                       llvm::MemoryEffects::none());
    guard(fits, [&] { fail(Failure::array_store, class_id_of(value), ir_.getInt32(0)); });
  }
  const Order order = vm::is_coherent_element_store(*top_->method.owner, type) ? Order::release : Order::plain;
  store_ordered(ir_.element(array.value, index, type), type, value.value, order, ir_.alias_tag(type));
}

Value* MethodTranslator::load_length(Value* array) {
  const vm::Object* known = Emitter::constant_at(array);
  return known != nullptr ? ir_.getInt32(known->length) : ir_.load_length(array);
}

Value* MethodTranslator::test_class(const Operand& object, vm::Class& klass, bool if_null) {
  return ir_.call_named(kIsInstance, ir_.getInt1Ty(), {object.value, ir_.address(&klass), ir_.getInt1(if_null)},
                        llvm::MemoryEffects::none());
}

void MethodTranslator::guess_class(Operand& object) {
  if (object.value == ir_.null()) return;
  // Null passes without the class being linked, so an exit that null takes would never lead to better code.
  if (vm::peek_class(*top_->method.owner, top_->instruction().index) == nullptr) {
    if (object.non_null_since != nullptr) return;
    assume(ir_.CreateIsNull(object.value), ExitReason::unlinked);
    object = {ir_.null()};
    return;
  }

  if (object.exact != nullptr) return;
  const vm::TypeProfile seen = vm::type_profile(top_->method, top_->instruction());
  vm::Class* only = seen.second == ClassId{} ? profiled_class(seen.first) : nullptr;
  if (only == nullptr || !may_assume(ExitReason::unexpected_class)) return;
  // The profile does not tell of nulls. Only a loop gains by assuming that there are none: both tests may leave it.
  if (object.non_null_since == nullptr && is_in_loop() && may_assume(ExitReason::untaken_branch)) {
    assume(ir_.CreateIsNotNull(object.value), ExitReason::untaken_branch);
    learn_not_null(object);
  }
  choose(
      object.non_null_since != nullptr ? ir_.getTrue() : ir_.CreateIsNotNull(object.value),
      [&] { assume(ir_.CreateICmpEQ(class_id_of(object), ir_.getInt32(raw(only->id))), ExitReason::unexpected_class); },
      [] {});
  learn_class(object, *only);
}

bool MethodTranslator::is_in_loop() const {
  for (const Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    if (activation->flow.loop_depth(activation->bci) != 0) return true;
  }
  return false;
}

Value* MethodTranslator::allocate(vm::Class& klass, Value* length) {
  Value* object =
      klass.has_finalizer
          ? make_safepoint(ir_.call_native(runtime::allocate, {thread_, ir_.address(&klass), ir_.getInt32(0)}), site())
          : emit_allocation(klass, length, {thread_, site()});
  guard(ir_.CreateIsNotNull(object), [&] { unwind(); });
  return object;
}

Value* MethodTranslator::allocate_nested(vm::Class& klass, llvm::ArrayRef<Value*> lengths) {
  Value* list = outgoing_slots(lengths.size());
  for (std::size_t i = 0; i < lengths.size(); ++i) ir_.CreateStore(lengths[i], ir_.at(list, i * sizeof(std::int32_t)));
  Value* array = make_safepoint(
      ir_.call_native(runtime::allocate_nested, {thread_, ir_.address(&klass), list, ir_.getInt32(lengths.size())}),
      site());
  guard(ir_.CreateIsNotNull(array), [&] { unwind(); });
  return array;
}

void MethodTranslator::lock(Value* object) {
  note_talk();
  ir_.call_named(kLock, ir_.getVoidTy(), {thread_, object, site()}, llvm::MemoryEffects::unknown());
}

llvm::CallInst* MethodTranslator::emit_unlock(Value* object) {
  return ir_.call_named(kUnlock, ir_.getInt1Ty(), {thread_, object}, llvm::MemoryEffects::unknown());
}

void MethodTranslator::unlock(Value* object) { assume(emit_unlock(object), ExitReason::error); }

}  // namespace cojvm::jit
