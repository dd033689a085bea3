#include "runtime/kernels.hpp"

#include <algorithm>
#include <cstdio>
#include <list>

#include "runtime/device_state.hpp"
#include "runtime/dump.hpp"
#include "runtime/explain.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"
#include "support/thread.hpp"

namespace cubelet::detail {
namespace {

std::string text_of_messages(const ir::Kernel& kernel) {
  std::string text;
  for (const ir::Message& message : kernel.messages) {
    text += describe(kernel.where(message.location));
    for (const std::string& piece : message.pieces) text += '\0' + piece;
    text += '\1';
  }
  return text;
}

std::vector<bool> find_written(const ir::Kernel& kernel) {
  std::vector<bool> by_memory(kernel.memories.size()), by_buffer;
  for (const ir::Inst& inst : kernel.insts) {
    if (ir::is_access(inst.op) && !ir::only_reads(inst.op)) by_memory[inst.immediate] = true;
  }
  for (const std::uint32_t memory : kernel.memories_in(ir::Space::global)) by_buffer.push_back(by_memory[memory]);
  return by_buffer;
}

}  // namespace

const PreparedKernel& Kernels::prepare(ir::Kernel kernel, Location where) {
  check_memory_limits(kernel, device_, where);
  // A checker's module puts lines and messages into words itself, so they are a part of its code.
  if (device_.capabilities.checks_kernels) kernel.settings.debug_symbols = true;
  std::pair content(ir::hash(kernel), text_of_messages(kernel));
  if (device_.capabilities.checks_kernels) content.first.low ^= std::hash<std::string>()(content.second);

  const std::lock_guard lock(mutex_);
  if (const auto found = by_content_.find(content); found != by_content_.end()) return *found->second;
  const auto [code, is_new] = codes_.try_emplace(content.first);
  const PreparedKernel& prepared = prepared_.emplace_back(
      PreparedKernel{static_cast<std::uint32_t>(prepared_.size()), kernel.settings.name, &code->second, kernel.messages,
                     kernel.messages.empty() ? std::vector<ir::SourceLine>() : kernel.locations, find_written(kernel)});
  if (is_new) {
    code->second.hash = content.first;
    code->second.traced = std::make_unique<ir::Kernel>(std::move(kernel));
  }
  by_content_.emplace(content, &prepared);
  return prepared;
}

const PreparedKernel& Kernels::find(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  if (id >= prepared_.size()) fail_internal("{} reported for a kernel number {}.", device_.name, id);
  return prepared_[id];
}

std::unique_ptr<backend::Module> Kernels::fetch_or_compile(const ir::Kernel& kernel, ir::Hash hash) {
  const auto obtain = [this, hash, name = kernel.settings.name](std::string_view variant,
                                                                const backend::Module::Compile& compile,
                                                                const backend::Module::Load& load) {
    const std::string key =
        cache::make_key({"kernel", cache::this_library(), hash.text().append(variant), device_.capabilities.target});
    if (const std::optional<std::string> stored = device_.store.find(key)) {
      try {
        load(*stored);
        ++cache_hits;
        return;
      } catch (const Error&) {  // If the fault is not the stored bytes', it comes again below.
      }
    }
    const platform::DefaultFloatMode float_mode;  // Constants are folded with the host's arithmetic.
    std::string binary = compile();
    ++compilations;
    load(binary);
    device_.store.put({key, "kernel", name, device_.title(), cache::this_library(), std::move(binary)});
  };
  std::unique_ptr<backend::Module> module;
  obtain(
      "", [&] { return device_.backend->compile(kernel); },
      [&](const std::string& binary) { module = device_.backend->load(binary, kernel); });
  module->obtain_variant = [this, obtain, name = kernel.settings.name](const auto&... request) {
    const Profile::Clock::time_point start = Profile::Clock::now();
    obtain(request...);
    if (device_.profile) device_.profile->note_variant(name, start);
  };
  return module;
}

/// From the traced kernel, so a stored one is explained too, with the lines that it has today.
void Kernels::explain(const ir::Kernel& kernel) {
  const std::string text = format_remarks(kernel, device_.name, device_.backend->explain(kernel));
  const std::lock_guard lock(mutex_);
  if (explained_.insert(text).second) std::fputs(text.c_str(), stderr);
}

const backend::Module* Kernels::load(const PreparedKernel& kernel) {
  Code& code = *kernel.code;
  const std::lock_guard lock(code.loading);
  if (code.owned) return code.owned.get();
  const Profile::Clock::time_point start = Profile::Clock::now();
  if (!device_.config.dump.empty()) dump_kernel(device_.config.dump, *code.traced, code.hash, *device_.backend);
  code.owned = fetch_or_compile(*code.traced, code.hash);
  if (device_.config.explain && kernel.name != backend::copy_kernel_name) explain(*code.traced);
  code.traced.reset();
  if (device_.profile) device_.profile->note_compilation(kernel.name, start);
  // Loading the first kernel may have made static objects that running kernels need.
  if (!has_loaded_.exchange(true)) finish_work_at_exit();
  code.module.store(code.owned.get(), std::memory_order_release);
  return code.owned.get();
}

void Kernels::load_all(std::span<const PreparedKernel* const> kernels) {
  std::vector<const PreparedKernel*> missing;
  for (const PreparedKernel* kernel : kernels) {
    const bool is_listed = std::ranges::find(missing, kernel->code, &PreparedKernel::code) != missing.end();
    if (kernel->code->module.load(std::memory_order_acquire) == nullptr && !is_listed) missing.push_back(kernel);
  }

  std::vector<std::exception_ptr> errors(missing.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < missing.size(); i = next++) {
      try {
        load(*missing[i]);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    }
  };
  if (missing.size() > 1) {
    const int threads = device_.config.cpu_threads > 0 ? device_.config.cpu_threads : platform::usable_cores();
    std::list<SideThread> others;
    while (others.size() + 1 < std::min<std::size_t>(threads, missing.size())) others.emplace_back(work);
    work();
  } else {
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace cubelet::detail
