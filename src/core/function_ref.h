#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace walnut {

template <typename Signature>
class FunctionRef;

// A non-owning reference to a callable, so passing one never allocates. Use it only as a parameter type, because it
// does not keep the callable alive.
template <typename Result, typename... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <typename Callable>
    requires std::is_invocable_r_v<Result, const Callable&, Args...>
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor): stands in for any lambda.
      : callable_(std::addressof(callable)), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace walnut
