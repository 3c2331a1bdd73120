#pragma once

#include <mutex>
#include <shared_mutex>
#include <string_view>
#include <type_traits>
#include <variant>

#include "tables/store.h"
#include "tables/table_mutex.h"

namespace walnut::tables {

using ScalarKey = std::variant<int64_t, std::string_view>;

// A mutable table, and the base class of StaticTable and DenseTable, which add rules to it. The virtual methods
// implement those of Table. Callers must hold the lock, except around the Check methods, which read only constant
// state.
class BasicTable {
 public:
  // Throws InvalidArgument for a schema that no table can have.
  explicit BasicTable(const Schema& schema);
  virtual ~BasicTable() = default;

  static BasicTable& Of(const Table& table) { return *table.table_; }

  const Schema& schema() const { return schema_; }

  [[nodiscard]] std::shared_lock<TableMutex> LockToRead() const { return std::shared_lock(mutex_); }
  [[nodiscard]] std::unique_lock<TableMutex> LockToWrite() { return std::unique_lock(mutex_); }

  // Unlike the other methods, this checks its arguments and takes the lock itself.
  template <typename Key>
  bool FindInto(Key key, DType dtype, void* value) const {
    constexpr bool kIsString = std::is_same_v<Key, std::string_view>;
    if (!has_scalars_ || schema_.value_dtype != dtype || (schema_.key_dtype == DType::kString) != kIsString) {
      RefuseFindOne(kIsString, dtype);
    }
    if (const TableMutex::Glance glance(mutex_); glance.is_held()) [[likely]]
      return FindWhileLocked(key, value);
    return LockAndFind(key, value);
  }

  // The Check methods throw InvalidArgument. CheckValues and CheckDefault require keys that have passed CheckKeys.
  virtual void CheckKeys(const Tensor& keys) const;
  void CheckValues(const Tensor& keys, const Tensor& values) const;
  void CheckDefault(const Tensor& keys, const Tensor& default_value) const;

  int64_t size() const { return store_.size(); }
  virtual bool initialized() const { return true; }

  // Returns the store in which to look keys up.
  virtual const Store& Entries() const { return store_; }

  // Returns Store::vectors(), for a caller that holds the lock to write.
  MatrixView<float> vectors() { return store_.vectors(); }

  // Insert and Remove require arguments that have passed the checks above.
  virtual void Insert(const Tensor& keys, const Tensor& values) { store_.Insert(keys, values); }
  virtual void Remove(const Tensor& keys) { store_.Remove(keys); }

  virtual TableContents Export() const { return store_.Export(); }

  // Import checks its own arguments.
  virtual void Import(const Tensor& keys, const Tensor& values);

  // Snapshot and Restore are Export and Import for checkpoints. They work on a static table whether or not it is
  // filled.
  virtual TableContents Snapshot() const { return store_.Export(); }
  virtual void Restore(const Tensor& keys, const Tensor& values);

 protected:
  // Throws what Find would for a key that the store lacks. No key that the store has can be an error.
  virtual void CheckAbsent(const ScalarKey& /*key*/) const {}

  Store Filled(const Tensor& keys, const Tensor& values) const;
  void Replace(Store store) { store_ = std::move(store); }

 private:
  template <typename Key>
  bool FindWhileLocked(Key key, void* value) const {
    if (store_.FindInto(key, value)) return true;
    CheckAbsent(key);
    return false;
  }

  // This is out of line because the fewer instructions FindInto has, the more lookups the CPU overlaps.
  template <typename Key>
  [[gnu::noinline]] bool LockAndFind(Key key, void* value) const {
    const std::shared_lock lock = mutex_.LockAfterGlance();
    return FindWhileLocked(key, value);
  }

  [[noreturn]] void RefuseFindOne(bool is_string_key, DType value_dtype) const;

  const Schema schema_;
  const bool has_scalars_ = schema_.key_shape.rank() == 0 && schema_.value_shape.rank() == 0;
  Store store_;
  mutable TableMutex mutex_;
};

}  // namespace walnut::tables
