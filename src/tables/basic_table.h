#pragma once

#include <mutex>
#include <shared_mutex>

#include "tables/store.h"

namespace walnut::tables {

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

  [[nodiscard]] std::shared_lock<std::shared_mutex> LockToRead() const;
  [[nodiscard]] std::unique_lock<std::shared_mutex> LockToWrite();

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
  Store Filled(const Tensor& keys, const Tensor& values) const;
  void Replace(Store store) { store_ = std::move(store); }

 private:
  const Schema schema_;
  Store store_;
  mutable std::shared_mutex mutex_;
  mutable std::mutex gate_;  // A waiting writer holds it, so that a stream of readers cannot starve that writer.
};

}  // namespace walnut::tables
