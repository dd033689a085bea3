// The channels of a pixel lie side by side, so a gang must pick each out of memory and put it back. If all channels get
// the same treatment, it does not matter which lane has which, and the gang can take the elements as they come.
//
//   for c in 0..d { y[lane * d + c] = f(x[lane * d + c]) }    =>    for c in 0..d { y[c * lanes + lane] = f(x[…]) }
//
// The same goes for channels that are written out one by one. Either way, only addresses change.
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/polynomial.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr std::size_t longest_kernel = 3000, most_channels = 8;

/// What does one job for each channel in turn.
using Twins = std::vector<Value>;

class Facts {
 public:
  Facts(const Kernel& from, int lanes)
      : kernel(from), uniformity(Uniformity::across_lanes(from, lanes)), users(from.insts.size()), homes(users.size()) {
    walk(from, [&](Value value) {
      for (const Value used : from[value].operands) users[used].push_back(value);
      if (ir::is_access(from[value].op)) accesses.push_back(value);
    });
    find_unmasked(Kernel::body);
  }

  /// Whether no unit can tell in what order these accesses reach their elements: nothing else reaches what they store,
  /// and those of one memory are of one element.
  template <class AreOfOneElement>
  bool need_no_order(const std::set<Value>& moved, AreOfOneElement are_of_one_element) const {
    return std::ranges::all_of(moved, [&](Value own) {
      return kernel.is_invariant(kernel[own].immediate) || std::ranges::all_of(accesses, [&](Value other) {
               if (!kernel.may_overlap(kernel[own].immediate, kernel[other].immediate)) return true;
               return moved.contains(other) && kernel[own].immediate == kernel[other].immediate &&
                      kernel.accessed_type(kernel[own]) == kernel.accessed_type(kernel[other]) &&
                      are_of_one_element(own, other);
             });
    });
  }

  bool is_plain_access(Value value) const {
    const ir::Inst& inst = kernel[value];
    return (inst.op == Op::load || inst.op == Op::store) && kernel.accessed_type(inst).width == 1 &&
           kernel.constant(inst.operands[1]) == 1;
  }

  const Kernel& kernel;
  Uniformity uniformity;
  std::vector<std::vector<Value>> users;
  /// For each instruction that all lanes run together, a number that it shares with those that run whenever it does.
  std::vector<int> homes;
  std::vector<Value> accesses;

 private:
  void find_unmasked(ir::RegionId region) {
    int home = ++last_home_;
    for (const Value value : kernel.regions[region]) {
      const ir::Inst& inst = kernel[value];
      if (inst.op == Op::if_ && has_leaving_jump(kernel, inst)) home = ++last_home_;
      if (uniformity.parts_units(value)) continue;
      homes[value] = home;
      for (int i = 0; i < ir::region_count(inst.op); ++i) find_unmasked(inst.regions[i]);
    }
  }

  int last_home_ = 0;
};

/// Finds, from the stores of a pixel's channels back, that each was computed in the same way.
class TwinFinder {
 public:
  explicit TwinFinder(const Facts& facts) : facts_(facts), kernel_(facts.kernel) {}

  bool match_all(const Twins& stores) {
    for (waiting_ = {stores}; !waiting_.empty();) {
      const Twins twins = std::move(waiting_.back());
      waiting_.pop_back();
      if (!match(twins)) return false;
    }
    const auto stays_inside = [&](const auto& member) {
      return std::ranges::all_of(facts_.users[member.first], [&](Value user) {
        return twins_.contains(user) && !(ir::is_access(kernel_[user].op) && kernel_[user].operands[0] == member.first);
      });
    };
    const auto are_in_step = [&](Value a, Value b) {
      const Value first = twins_[a][0], second = twins_[b][0];
      return kernel_[first].operands[0] == kernel_[second].operands[0] &&
             (channel_of(a) != channel_of(b) || (a < b) == (first < second));
    };
    return std::ranges::all_of(twins_, stays_inside) && facts_.need_no_order(accesses, are_in_step);
  }

  std::int64_t channel_of(Value value) const {
    return std::ranges::find(twins_.at(value), value) - twins_.at(value).begin();
  }

  std::set<Value> accesses;

 private:
  Twins operands_of(const Twins& twins, std::size_t position) const {
    Twins operands;
    for (const Value value : twins) operands.push_back(kernel_[value].operands[position]);
    return operands;
  }

  bool are_neighbours(const Twins& twins) const {
    const auto [base, first] = split_address(kernel_, kernel_[twins[0]].operands[0]);
    for (std::int64_t c = 0; c < std::ssize(twins); ++c) {
      if (!facts_.is_plain_access(twins[c]) ||
          split_address(kernel_, kernel_[twins[c]].operands[0]) != std::pair(base, first + c)) {
        return false;
      }
    }
    return facts_.uniformity[base].stride() == std::ssize(twins);
  }

  /// Each use of one variable must have a twin at the same place among the uses of the others.
  bool match_variables(const Twins& variables) {
    const std::size_t count = facts_.users[variables[0]].size();
    if (std::ranges::any_of(variables, [&](Value v) { return facts_.users[v].size() != count; })) return false;
    for (std::size_t i = 0; i < count; ++i) {
      Twins& uses = waiting_.emplace_back();
      for (const Value variable : variables) uses.push_back(facts_.users[variable][i]);
    }
    return true;
  }

  bool match(const Twins& twins) {
    const ir::Inst& first = kernel_[twins[0]];
    if (std::ranges::count(twins, twins[0]) == std::ssize(twins))
      return first.op != Op::var && facts_.uniformity.is_uniform(twins[0]);
    if (const auto found = twins_.find(twins[0]); found != twins_.end()) return found->second == twins;
    for (const Value value : twins) {
      const ir::Inst& inst = kernel_[value];
      if (inst.op != first.op || inst.type != first.type || inst.immediate != first.immediate ||
          facts_.homes[value] == 0 || facts_.homes[value] != facts_.homes[twins[0]] ||
          !twins_.emplace(value, twins).second) {
        return false;
      }
    }
    if (ir::is_access(first.op)) {
      accesses.insert(twins.begin(), twins.end());
      if (first.op == Op::store) waiting_.push_back(operands_of(twins, 2));
      return are_neighbours(twins);
    }
    if (ir::info(first.op).fold == nullptr && ir::info(first.op).effect != ir::Effect::variable) return false;
    for (std::size_t i = 0; i < first.operands.size(); ++i) waiting_.push_back(operands_of(twins, i));
    return first.op != Op::var || match_variables(twins);
  }

  const Facts& facts_;
  const Kernel& kernel_;
  std::vector<Twins> waiting_;
  std::map<Value, Twins> twins_;
};

class ChannelLayer final : public ir::Rewriter {
 public:
  ChannelLayer(const Kernel& from, int lanes) : Rewriter(from), lanes_(lanes), facts_(from, lanes) {
    std::map<std::pair<std::uint64_t, Value>, std::map<std::int64_t, Value>> pixels;
    walk(from, Kernel::body, [&](Value value) {
      const ir::Inst& inst = from[value];
      if (inst.op == Op::lane) lane_ = value;
      if (inst.op != Op::store) return;
      const auto [base, offset] = split_address(from, inst.operands[0]);
      pixels[{inst.immediate, base}][offset] = value;
    });
    for (const auto& [pixel, by_offset] : pixels) plan_twins(by_offset);
    walk(from, Kernel::body, [&](Value value) {
      if (from[value].op == Op::for_ && facts_.homes[value] != 0 && lane_ != none) plan_loop(value);
    });
  }

  bool has_work() const { return !moves_.empty(); }

 private:
  /// An access's new address is `lane + lanes * channel + start`.
  struct Move {
    Polynomial start;
    Value loop = none;  ///< Whose counter is the channel, if there is one.
    std::int64_t channel = 0;
  };

  /// What the access's address is in lane 0, if each further lane adds `step` to that.
  std::optional<Polynomial> first_address(Value access, const Polynomial& step) const {
    Polynomial address(source, source[access].operands[0]);
    const bool steps = !step.is(0) && address.take_multiples_of(lane_) == step;
    const auto is_common = [&](Value factor) { return facts_.uniformity.is_uniform(factor); };
    return steps && step.all_factors(is_common) && address.all_factors(is_common) ? std::optional(address)
                                                                                  : std::nullopt;
  }

  void plan_twins(const std::map<std::int64_t, Value>& by_offset) {
    Twins stores;
    for (const auto& [offset, store] : by_offset) stores.push_back(store);
    TwinFinder finder(facts_);
    if (stores.size() < 2 || stores.size() > most_channels || lane_ == none || !finder.match_all(stores)) return;
    std::map<Value, Move> moves;
    const Polynomial step = Polynomial(source, source[stores[0]].operands[0]).take_multiples_of(lane_);
    for (const Value access : finder.accesses) {
      const std::optional<Polynomial> start = first_address(access, step);
      if (!start || !step.is(stores.size())) return;
      moves.emplace(access, Move{*start, none, finder.channel_of(access)});
    }
    moves_.merge(moves);
  }

  void plan_loop(Value loop) {
    const ir::Inst& inst = source[loop];
    if (source.constant(inst.operands[0]) != 0 || source.constant(inst.operands[2]) != 1 ||
        count_leaving_jumps(source, inst.regions[0]) > 0 || inst.type.elem != source.index()) {
      return;
    }
    std::set<Value> inner, accesses;
    walk(source, inst.regions[0], [&](Value value) { inner.insert(value); });
    // What follows from the lane or the channel other than through an access that moves.
    std::set<Value> tied = {loop};
    const auto is_tied = [&](Value value) {
      return tied.contains(value) ||
             (!inner.contains(value) && (source[value].op == Op::var || !facts_.uniformity.is_uniform(value)));
    };
    std::map<Value, Move> moves;
    for (const Value value : inner) {
      const ir::Inst& own = source[value];
      const ir::Effect effect = ir::info(own.op).effect;
      const bool is_simple =
          ir::is_pure(own.op) || ir::is_jump(own.op) || effect == ir::Effect::variable || effect == ir::Effect::control;
      if (own.op == Op::lane || std::ranges::any_of(own.operands, is_tied)) tied.insert(value);
      if (own.op == Op::store || (own.op == Op::load && tied.contains(value))) {
        std::optional<Polynomial> start = first_address(value, Polynomial(source, inst.operands[1]));
        if (!facts_.is_plain_access(value) || !start || !start->take_multiples_of(loop).is(1) ||
            !start->all_factors([&](Value factor) { return !is_tied(factor); }) ||
            (own.op == Op::store && is_tied(own.operands[2])) || moves_.contains(value)) {
          return;
        }
        tied.erase(value);
        accesses.insert(value);
        moves.emplace(value, Move{*start, loop});
      } else if ((!is_simple && own.op != Op::load) || (tied.contains(value) && !ir::is_pure(own.op))) {
        return;
      }
    }
    // An address that changes within a round may reach another channel's element.
    const auto are_one_element = [&](Value a, Value b) {
      return source[a].operands[0] == source[b].operands[0] &&
             moves.at(a).start.all_factors([&](Value factor) { return !inner.contains(factor); });
    };
    if (facts_.need_no_order(accesses, are_one_element)) moves_.merge(moves);
  }

  Value rewrite(Value old) override {
    const auto found = moves_.find(old);
    if (found == moves_.end()) return copy(old);
    const auto& [start, loop, channel] = found->second;
    const Value first = apply(Op::add, start.emit(*this), mapped(lane_));
    ir::Inst access = translated(old);
    // A twin's start has its channel in it already.
    access.operands[0] = loop != none ? apply(Op::add, first, apply_integer(Op::mul, mapped(loop), lanes_))
                                      : apply_integer(Op::add, first, channel * (lanes_ - 1));
    return append(std::move(access));
  }

  int lanes_;
  Facts facts_;
  Value lane_ = none;
  std::map<Value, Move> moves_;
};

}  // namespace

Kernel lay_lanes_across_channels(const Kernel& kernel, int lanes) {
  if (lanes < 4 || kernel.insts.size() > longest_kernel || has_op(kernel, Op::fence)) return kernel;
  ChannelLayer layer(kernel, lanes);
  if (!layer.has_work()) return kernel;
  // Its bytes now lie side by side.
  return narrow_integers(clean_up(checked(layer.run(), "lay_lanes_across_channels")));
}

}  // namespace cubelet::passes
