// A MemberKind gives a model what it needs from one kind of member. Each kind is an alternative of
// Member::form, with a file that implements MemberKind and a line in member_kind.cpp.
#pragma once

#include "model/row_block.hpp"
#include "polytome/parts.hpp"
#include "store/json.hpp"
#include "store/safetensors.hpp"

namespace polytome {

/// A scorer is a member that is ready to predict. Calls may be concurrent.
class MemberScorer {
 public:
  virtual ~MemberScorer() = default;

  /// Writes the logits as [output][row]. A network writes a layer's activations if one is given.
  virtual void score(RowBlock& block, std::optional<std::size_t> layer, cpu::Block out) const = 0;
  /// Returns the cost of one row, in multiplications.
  [[nodiscard]] virtual std::size_t work() const = 0;
  /// Returns how many rows are best scored together.
  [[nodiscard]] virtual std::size_t block_rows() const = 0;
};

class MemberKind {
 public:
  virtual ~MemberKind() = default;

  /// Returns the word for this kind in a model file.
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual std::size_t outputs(const Member& member) const = 0;
  [[nodiscard]] virtual std::size_t parameter_count(const Member& member) const = 0;
  /// Returns a phrase such as "a relu network 784-25-15-10".
  [[nodiscard]] virtual std::string describe(const Member& member, Task task) const = 0;
  /// Returns the noun by which several such members of a blend are counted, or nothing if each is
  /// described by itself.
  [[nodiscard]] virtual std::optional<std::string_view> noun(const Member& member) const = 0;

  /// Throws unless the member is sound and can read the model's `inputs`.
  virtual void check(const Member& member, const ModelParts& model, std::size_t inputs) const = 0;
  /// The scorer borrows the member.
  [[nodiscard]] virtual std::unique_ptr<MemberScorer> scorer(const Member& member,
                                                             bool is_sparse) const = 0;

  /// Returns the member's settings, which are all but its history and its tensors.
  [[nodiscard]] virtual Json settings(const Member& member) const = 0;
  /// For `write` and `read`, each tensor's name starts with `prefix`.
  virtual void write(const Member& member, const std::string& prefix, TensorFile& file) const = 0;
  [[nodiscard]] virtual Member read(const nlohmann::json& settings, const std::string& prefix,
                                    const TensorFile& file) const = 0;
};

const MemberKind& kind_of(const Member& member);
/// Returns null if no kind has this name.
const MemberKind* member_kind_named(std::string_view name);

}  // namespace polytome
