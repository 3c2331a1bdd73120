#include "walnut/op_docs.h"

#include <algorithm>
#include <cctype>

#include "core/format.h"
#include "core/trim_and_wrap.h"
#include "graph/op_lists.h"
#include "graph/schema.h"

namespace walnut {
namespace {

using graph::Join;

// A definition in words, before they are laid out for a terminal or a page. The text is Markdown.
struct Entry {
  std::string name;
  std::string type;
  std::string meaning;
};

struct Section {
  std::string_view title;
  std::vector<Entry> entries;
};

std::string TypeText(const TypeRule& rule) {
  if (rule.is_kernel_type()) return "T";
  return rule.attr.empty() ? Join(rule.allowed, [](DType dtype) { return Name(dtype); }, " or ") : rule.attr;
}

Entry EntryOf(const InputDef& input) {
  Entry entry = {input.name, TypeText(input.type), input.doc};
  if (input.arity == Arity::kList) entry.type = "list of " + entry.type;
  if (input.arity == Arity::kOptional) entry.type += ", optional";
  if (input.updated) entry.meaning += " Updated in place.";
  return entry;
}

Entry EntryOf(const OutputDef& output) {
  Entry entry = {output.name, TypeText(output.type) + (output.optional ? ", optional" : ""), output.doc};
  if (!output.paired_with.empty()) entry.meaning += " Exists exactly when `" + output.paired_with + "` is given.";
  if (!output.shares.empty()) entry.meaning += " Shares storage with `" + output.shares + "`.";
  if (!output.lod_from.empty()) entry.meaning += " Takes the LoD of `" + output.lod_from + "`.";
  return entry;
}

Entry EntryOf(const AttrDef& attr) {
  const auto code = [](const AttrValue& value) { return '`' + ToString(value) + '`'; };
  Entry entry = {attr.name, std::string(graph::TypeName(attr.type)), attr.doc};
  if (attr.minimum) entry.type += fmt::format(", at least {}", *attr.minimum);
  if (!attr.allowed.empty()) entry.meaning += " One of " + Join(attr.allowed, code) + '.';
  if (attr.default_value) {
    entry.meaning += " Default: " + code(*attr.default_value) + '.';
  } else {
    entry.meaning += attr.inferred ? " Inferred if left out." : " Required.";
  }
  return entry;
}

std::vector<Section> SectionsOf(const OpDef& op) {
  std::vector<Section> sections;
  const auto add = [&](std::string_view title, const auto& defs) {
    if (!defs.empty()) sections.push_back({title});
    for (const auto& def : defs) sections.back().entries.push_back(EntryOf(def));
  };
  add("Input", op.inputs);
  add("Output", op.outputs);
  add("Attribute", op.attrs);
  return sections;
}

// Kernels, state and gradient.
std::string Traits(const OpDef& op) {
  const auto dtype_of = [](const KernelDef* kernel) { return kernel->dtype ? Name(*kernel->dtype) : "any dtype"; };
  std::vector<const KernelDef*> plain;
  std::string text;
  for (const KernelDef& kernel : op.kernels) {
    if (kernel.chosen_by.empty()) {
      plain.push_back(&kernel);
    } else {
      text += fmt::format("`{}` selects the {} kernel for {}. ", kernel.chosen_by, kernel.library, dtype_of(&kernel));
    }
  }
  if (!plain.empty() && std::ranges::any_of(op.inputs, &TypeRule::is_kernel_type, &InputDef::type)) {
    text = fmt::format("T is {}. {}", Join(plain, dtype_of, " or "), text);
  }
  if (op.stateful) text += "Stateful. ";
  if (op.resource) text += "Checkpoints hold what it makes. ";
  return text + (op.gradient ? "Has a gradient." : "Has no gradient.");
}

std::string_view Summary(const OpDef& op) {
  const size_t end = std::min(op.doc.find(". "), op.doc.find(".\n"));
  return std::string_view(op.doc).substr(0, end == std::string::npos ? end : end + 1);
}

// Returns the text as indented lines for a terminal, without Markdown's backquotes.
std::string TerminalParagraph(size_t indent, std::string text) {
  std::erase(text, '`');
  return std::string(indent, ' ') + Wrapped(text, indent, [](std::string_view word) { return word.size(); }) + '\n';
}

std::string TableCell(std::string_view text) {
  std::string cell;
  for (const char letter : text) cell += letter == '|' ? "\\|" : std::string(1, letter == '\n' ? ' ' : letter);
  return cell;
}

// The fragment that a Markdown renderer gives a heading.
std::string Anchor(std::string_view heading) {
  std::string anchor;
  for (const unsigned char letter : heading) {
    if (std::isalnum(letter) != 0 || letter == '_') anchor += static_cast<char>(std::tolower(letter));
  }
  return anchor;
}

}  // namespace

std::string graph::ListOps(const std::vector<const OpDef*>& ops) {
  size_t width = 0;
  for (const OpDef* op : ops) width = std::max(width, op->name.size());
  std::string list;
  for (const OpDef* op : ops) {
    std::string summary(Summary(*op));
    std::erase(summary, '`');
    list += fmt::format("{:{}}  {}\n", op->name, width, summary);
  }
  return list;
}

std::string DescribeOp(const OpDef& op) {
  std::string text = op.name + "\n\n" + TerminalParagraph(0, op.doc);
  for (const auto& [title, entries] : SectionsOf(op)) {
    text += fmt::format("\n{}s:\n", title);
    for (const auto& [name, type, meaning] : entries) {
      text += fmt::format("  {} ({})\n{}", name, type, TerminalParagraph(6, meaning));
    }
  }
  return text + '\n' + TerminalParagraph(0, Traits(op));
}

std::string graph::OpsReference(const std::vector<const OpDef*>& ops) {
  std::string page =
      "# Operator reference\n\n"
      "Generated from the operators' definitions; `walnut ops NAME` prints the same. Shapes are in brackets, and\n"
      "tensors of the type T share one dtype in a call. [Operators](operators.md) shows how to run them.\n\n"
      "| Operator | Summary |\n|---|---|\n";
  for (const OpDef* op : ops) {
    page += fmt::format("| [`{}`](#{}) | {} |\n", op->name, Anchor(op->name), TableCell(Summary(*op)));
  }
  for (const OpDef* op : ops) {
    page += fmt::format("\n## {}\n\n{}\n", op->name, op->doc);
    for (const auto& [title, entries] : SectionsOf(*op)) {
      page += fmt::format("\n| {} | Type | Meaning |\n|---|---|---|\n", title);
      for (const auto& [name, type, meaning] : entries) {
        page += fmt::format("| `{}` | {} | {} |\n", name, type, TableCell(meaning));
      }
    }
    page += fmt::format("\n{}\n", Traits(*op));
  }
  return page;
}

}  // namespace walnut
