#pragma once

// Tiles. Many iterations begin with a loop that only reads, and makes the same number of passes in each of them:
//
//     for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
//
// Left to themselves, neighbouring threads would each walk a row of their own, or each load the same operands. So a
// block's threads load a stretch of passes together, in the order that suits the memory, and put it in shared memory.
// From there each iteration makes its passes in their own order, so every result is Java's.
//
// A tile is a line or a square of iterations. In a line, the first few threads have an iteration each, and all load. In
// a square, each thread has a small square in its registers, and uses each operand several times.

#include <llvm/IR/Instructions.h>

#include "gpu/kernel/entry_function.hpp"

namespace cojvm::gpu {

/// What the values of an iteration function depend on.
class Influences {
 public:
  /// The bits below these are the parallel dimensions.
  static constexpr unsigned kPass = 1U << kParallelDimensions;
  static constexpr unsigned kEarlierPasses = kPass << 1;
  static constexpr unsigned kHeap = kPass << 2;

  void define(const llvm::Value* value, unsigned influences) { known_[value] = influences; }
  unsigned of(const llvm::Value* value) const;
  bool varies_in_loop(const llvm::Value* value) const { return (of(value) & (kPass | kEarlierPasses)) != 0; }

 private:
  mutable llvm::DenseMap<const llvm::Value*, unsigned> known_;
};

struct TilePlan {
  /// `start + pass * step`.
  struct Counter {
    llvm::PHINode* phi;
    llvm::Value* start;
    llvm::Value* step;
  };
  /// What one pass hands to the next: a variable, or the element of `c[i] += ...`.
  struct Carried {
    llvm::Value* current;  ///< Null for an element that the loop only stores.
    llvm::Value* start;    ///< Null for an element whose first value is loaded, or does not matter.
    llvm::Value* next;
  };
  /// A load that goes through shared memory.
  struct Operand {
    llvm::LoadInst* load;
    bool varies_along_x;
    bool varies_along_y;
    /// Successive passes read neighbouring elements.
    bool walks_row;
  };

  TileSize size() const { return {threads.width * side, threads.height * side}; }
  /// How many iterations of a tile have different values of the operand.
  unsigned items_of(const Operand& operand) const {
    return operand.varies_along_x ? size().width : operand.varies_along_y ? size().height : 1;
  }

  // The loop is a header that tests, and a body. Only the entry block comes before it.
  llvm::BasicBlock* header;
  llvm::BasicBlock* exit;
  llvm::Value* passes;
  std::vector<Counter> counters;
  std::vector<Carried> carried;
  /// The loop's one store, if it has any. Its element is the last of `carried`.
  llvm::StoreInst* kept_store = nullptr;
  std::vector<Operand> operands;
  Influences influences;
  /// The instructions of a pass, without those that fetch its operands.
  unsigned pass_size = 0;

  TileSize threads;    ///< Those that compute.
  unsigned side = 1;   ///< Of the square of iterations that each of them has.
  unsigned depth = 0;  ///< The passes that are staged at a time.
};

/// The bytes by which the rows of a tile in shared memory are longer, so that they start in different banks.
inline constexpr unsigned kTilePadding = 16;

/// Simplifies the iteration. Nothing if it does not suit the tiles that are wished for, or would gain nothing.
std::optional<TilePlan> plan_tiles(llvm::Function& iteration, const KernelCode& code, const Flavour& flavour);

/// Writes the entry point's body, and leaves of the iteration what follows the loop.
void emit_tiles(EntryFunction& entry, const TilePlan& plan);

}  // namespace cojvm::gpu
