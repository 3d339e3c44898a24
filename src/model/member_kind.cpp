#include "model/member_kind.hpp"

#include "model/network_kind.hpp"

namespace polytome {
namespace {

/// The kinds are in the order of Member::form's alternatives.
constexpr std::array kinds{network_kind};
static_assert(kinds.size() == std::variant_size_v<decltype(Member::form)>);

}  // namespace

const MemberKind& kind_of(const Member& member) { return kinds.at(member.form.index())(); }

const MemberKind* member_kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kinds, name, [](auto kind) { return kind().name(); });
  return found == kinds.end() ? nullptr : &(*found)();
}

}  // namespace polytome
