#include "walnut/tensor.h"

#include <cstring>
#include <limits>

#include "core/errors.h"
#include "core/format.h"
#include "core/memory.h"

namespace walnut {
namespace {

int64_t CheckedCount(DType dtype, const Shape& shape) {
  if (!shape.IsFullyKnown()) throw InvalidArgument("a tensor's shape must be known in full, got {}", shape);
  const int64_t count = shape.ElementCount();
  if (count > std::numeric_limits<int64_t>::max() / static_cast<int64_t>(SizeOf(dtype))) {
    throw InvalidArgument("the shape {} has too many elements", shape);
  }
  return count;
}

std::shared_ptr<void> Allocate(DType dtype, int64_t count) {
  const size_t bytes = count * SizeOf(dtype);
  RequireMemory(static_cast<double>(bytes), "a tensor");
  if (dtype == DType::kString) return std::make_shared<std::string[]>(count);
  if (dtype == DType::kResource) return std::make_shared<ResourceHandle[]>(count);
  return {AllocateAligned(bytes), [bytes](void* memory) { FreeAligned(memory, bytes); }};
}

}  // namespace

Tensor::Tensor(DType dtype, Shape shape) : Tensor(Uninitialized(dtype, std::move(shape))) {
  if (IsPlain(dtype)) std::memset(data_, 0, bytes());
}

Tensor Tensor::Uninitialized(DType dtype, Shape shape) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = CheckedCount(dtype, shape);
  tensor.shape_ = std::move(shape);
  std::shared_ptr<void> storage = Allocate(dtype, tensor.size_);
  tensor.data_ = storage.get();
  tensor.owner_ = std::move(storage);
  return tensor;
}

Tensor Tensor::Wrap(DType dtype, Shape shape, void* data, std::shared_ptr<const void> owner) {
  if (!IsPlain(dtype)) throw InvalidArgument("cannot wrap {} elements; copy them with Tensor::Of", dtype);
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = CheckedCount(dtype, shape);
  if (tensor.size_ > 0 && (data == nullptr || reinterpret_cast<uintptr_t>(data) % SizeOf(dtype) != 0)) {
    throw InvalidArgument("expected the address of {} {} to be a multiple of {} and not null", dtype, shape,
                          SizeOf(dtype));
  }
  tensor.shape_ = std::move(shape);
  tensor.data_ = data;
  tensor.owner_ = std::move(owner);
  return tensor;
}

const Lod& Tensor::lod() const {
  static const Lod kNone;
  return lod_ ? *lod_ : kNone;
}

void Tensor::set_lod(Lod lod) {
  if (!lod.empty() && rank() == 0) throw InvalidArgument("a scalar has no rows for a LoD to group");
  int64_t grouped = RowCount();
  for (auto level = std::ssize(lod) - 1; level >= 0; --level) {
    const std::vector<int64_t>& offsets = lod[level];
    if (offsets.empty() || offsets.front() != 0 || offsets.back() != grouped || !std::ranges::is_sorted(offsets)) {
      throw InvalidArgument("level {} of the LoD of a tensor {} must rise from 0 to {} without falling", level, shape_,
                            grouped);
    }
    grouped = std::ssize(offsets) - 1;
  }
  lod_ = lod.empty() ? nullptr : std::make_shared<const Lod>(std::move(lod));
}

Tensor Tensor::Reshaped(Shape shape) const {
  CheckCount(shape, size_);
  Tensor view = *this;
  view.shape_ = std::move(shape);
  view.lod_ = nullptr;
  return view;
}

Tensor Tensor::Clone() const {
  Tensor copy = Uninitialized(dtype_, shape_);
  copy.lod_ = lod_;
  if (dtype_ == DType::kString) {
    std::ranges::copy(Flat<std::string>(), copy.Flat<std::string>().begin());
  } else if (dtype_ == DType::kResource) {
    std::ranges::copy(Flat<ResourceHandle>(), copy.Flat<ResourceHandle>().begin());
  } else if (size_ > 0) {
    std::memcpy(copy.data_, data_, bytes());
  }
  return copy;
}

bool Tensor::SharesStorageWith(const Tensor& other) const { return data_ != nullptr && data_ == other.data_; }

void Tensor::CheckCount(const Shape& shape, int64_t count) {
  if (!shape.IsFullyKnown() || shape.ElementCount() != count) {
    throw InvalidArgument("expected a shape with {} element{}, got {}", count, count == 1 ? "" : "s", shape);
  }
}

void Tensor::ThrowWrongType(DType wanted) const {
  throw InvalidArgument("expected a tensor of {}, got {} {}", wanted, dtype_, shape_);
}

int64_t Tensor::ColumnCount() const { return RowCount() > 0 ? size_ / RowCount() : shape_.Slice(1).ElementCount(); }

}  // namespace walnut
