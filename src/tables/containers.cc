#include "tables/containers.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <string>

#include "core/errors.h"
#include "core/format.h"

namespace walnut {
namespace {

using Container = std::map<std::string, Table, std::less<>>;

struct Registry {
  std::mutex mutex;
  std::map<std::string, Container, std::less<>> containers;
};

// Never destroyed, because an operator in static storage may unregister its table later still.
Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

std::string_view OrDefault(std::string_view container) { return container.empty() ? "localhost" : container; }

std::string CheckedContainer(std::string_view container) {
  const auto is_allowed = [](char c) {
    return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') || ('0' <= c && c <= '9') || c == '.' || c == '/' ||
           c == '-';
  };
  if (container.starts_with('/') || container.starts_with('-') || !std::ranges::all_of(container, is_allowed)) {
    throw InvalidArgument("expected a container's name to match [A-Za-z0-9.][A-Za-z0-9./-]*, got {}",
                          Quoted(container));
  }
  return std::string(OrDefault(container));
}

}  // namespace

namespace tables {

ResourceHandle NodeHandle(std::string_view container, std::string_view node_name) {
  return {.container = CheckedContainer(container), .name = std::string(node_name)};
}

ResourceHandle SharedHandle(std::string_view container, std::string_view name) {
  if (name.empty() || name.starts_with('_')) {
    throw InvalidArgument("a shared table's name must not be empty or start with an underscore, got {}", Quoted(name));
  }
  return NodeHandle(container, name);
}

ResourceHandle PrivateHandle(std::string_view container) {
  static std::atomic<int64_t> count = 0;
  return NodeHandle(container, fmt::format("_{}_table", count++));
}

Table FindOrCreate(const ResourceHandle& handle, DType key_dtype, DType value_dtype, FunctionRef<Table()> make) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  Container& container = registry.containers[handle.container];
  const auto entry = container.find(handle.name);
  if (entry == container.end()) return container.emplace(handle.name, make()).first->second;
  const Table& table = entry->second;
  if (table.key_dtype() != key_dtype || table.value_dtype() != value_dtype) {
    throw InvalidArgument("the table {} in the container {} maps {} to {}, not {} to {}; choose another name",
                          Quoted(handle.name), Quoted(handle.container), table.key_dtype(), table.value_dtype(),
                          key_dtype, value_dtype);
  }
  return table;
}

void Unregister(const ResourceHandle& handle) {
  Registry& registry = TheRegistry();
  Container::node_type doomed;  // Outlives the lock: freeing a large table takes a while.
  const std::lock_guard lock(registry.mutex);
  const auto container = registry.containers.find(handle.container);
  if (container != registry.containers.end()) doomed = container->second.extract(handle.name);
}

}  // namespace tables

Table Table::Share(std::string_view name, std::string_view container) const {
  return tables::FindOrCreate(tables::SharedHandle(container, name), key_dtype(), value_dtype(), [&] { return *this; });
}

Table FindTable(std::string_view name, std::string_view container) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (const auto tables = registry.containers.find(OrDefault(container)); tables != registry.containers.end()) {
    if (const auto entry = tables->second.find(name); entry != tables->second.end()) return entry->second;
  }
  throw NotFound("there is no table {} in the container {}: it was never created, or it has been cleared", Quoted(name),
                 Quoted(OrDefault(container)));
}

void ClearContainer(std::string_view container) {
  Registry& registry = TheRegistry();
  decltype(registry.containers)::node_type doomed;
  const std::lock_guard lock(registry.mutex);
  doomed = registry.containers.extract(std::string(OrDefault(container)));
}

void ClearAllContainers() {
  Registry& registry = TheRegistry();
  decltype(registry.containers) doomed;
  const std::lock_guard lock(registry.mutex);
  doomed.swap(registry.containers);
}

}  // namespace walnut
