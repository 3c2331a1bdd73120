// The operators that fill a HashTable.
#include <string>

#include "core/errors.h"
#include "ops/lookup/handle.h"
#include "ops/lookup/lookup.h"

namespace walnut::ops {
namespace {

OutputShapes CheckVectors(const ShapeContext& ctx) {
  ctx.Expect("values", ctx.Expect("keys", {kUnknown}));
  return {};
}

void Initialize(KernelContext& ctx) { InputTable(ctx).Initialize(ctx.Input("keys"), ctx.Input("values")); }

OpDef InitializeTableOp() {
  return {.name = "InitializeTable",
          .doc =
              "Fills a `HashTable` from two vectors. A key may repeat only with an equal value. On a filled table it "
              "does nothing, provided that the mapping is the same.",
          .inputs = {{"keys", "[n], with n at least 1.", TypeAttr("Tkey")}, {"values", "[n].", TypeAttr("Tval")}},
          .attrs = {KeyTypeAttr("Tkey", /*inferred=*/true), ValueTypeAttr("Tval", /*inferred=*/true)},
          .shape = CheckVectors,
          .kernels = {{kAnyDType, Initialize}}};
}

OutputShapes CheckFileArguments(const ShapeContext& ctx) {
  ctx.Expect("filename", {});
  if (const auto& delimiter = ctx.Attr<std::string>("delimiter"); delimiter.size() != 1) {
    throw ctx.Error("expected a delimiter of one byte, got ", Quoted(delimiter));
  }
  return {};
}

void InitializeFromTextFile(KernelContext& ctx) {
  const TextFileOptions options{.key_index = ctx.Attr<int64_t>("key_index"),
                                .value_index = ctx.Attr<int64_t>("value_index"),
                                .vocab_size = ctx.Attr<int64_t>("vocab_size"),
                                .delimiter = ctx.Attr<std::string>("delimiter")[0],
                                .offset = ctx.Attr<int64_t>("offset")};
  InputTable(ctx).InitializeFromTextFile(ctx.InputScalar<std::string>("filename"), options);
}

AttrDef IndexAttr(const std::string& role) {
  return {.name = role + "_index",
          .doc = "The field that holds the " + role + ", from 0; -1 for the line's number; -2 for the whole line.",
          .minimum = TextFileOptions::kWholeLine};
}

OpDef InitializeTableFromTextFileOp() {
  return {.name = "InitializeTableFromTextFile",
          .doc =
              "Fills a `HashTable` with an entry for each line of a file. On a filled table it checks the first line "
              "and changes nothing.",
          .inputs = {{"filename", "The file's path, [].", DType::kString}},
          .attrs = {IndexAttr("key"),
                    IndexAttr("value"),
                    {"vocab_size", "How many lines to read; -1 reads all.", AttrType::kInt, int64_t{-1}, -1},
                    {"delimiter", "The one byte between fields.", AttrType::kString, std::string("\t")},
                    {"offset", "The number of the first line.", AttrType::kInt, int64_t{0}}},
          .shape = CheckFileArguments,
          .kernels = {{kAnyDType, InitializeFromTextFile}}};
}

}  // namespace

std::vector<OpDef> TableInitializerOps() {
  return OnTableInBothVersions({InitializeTableOp(), InitializeTableFromTextFileOp()});
}

}  // namespace walnut::ops
