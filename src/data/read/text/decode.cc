#include "data/read/text/decode.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "core/errors.h"
#include "data/read/text/text.h"
#include "data/read/text/typed_formats.h"

namespace walnut::data {
namespace {

using std::string_view_literals::operator""sv;

constexpr size_t kProbeBytes = 512;

// Bytes at a fixed offset that identify a file format or an encoding.
struct Signature {
  std::string_view bytes;
  std::string_view meaning;
  size_t offset = 0;

  bool Matches(std::string_view head) const { return head.size() >= offset && head.substr(offset).starts_with(bytes); }
};

constexpr std::string_view kPythonText = "printed Python dictionaries, not JSON. Write each with json.dumps";

// Formats that Walnut cannot read. Each meaning completes the message "FILE is ...".
constexpr auto kForeignForms = std::to_array<Signature>({
    {"1AY&SY", "compressed with bzip2. Pipe it in from `bzip2 -dc`, with - as the path", 4},
    {"\xFD\x37zXZ", "compressed with xz. Pipe it in from `xz -dc`, with - as the path"},
    {"ustar\0"sv, "a tar archive. Unpack it, and give the folder", 257},
    {"ustar  \0"sv, "a tar archive. Unpack it, and give the folder", 257},
    {R"({"__metadata__":{"format":"walnut)", "a model, where a log or a table is expected", 8},
    {"{'", kPythonText},
    {"{u'", kPythonText},
    {"[{'", kPythonText},
    {"<?xml", "XML. Export the table as CSV or JSON Lines"},
    {"<!DOCTYPE", "a web page, such as a failed download leaves. Fetch the file again"},
    {"<!doctype", "a web page, such as a failed download leaves. Fetch the file again"},
    {"version https://git-lfs", "a Git LFS pointer. Fetch its contents with `git lfs pull`"},
});

constexpr auto kByteOrderMarks = std::to_array<Signature>({
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
    {kByteOrderMark, ""},
});

// Returns iconv's name for the encoding, or an empty string for UTF-8 and Windows-1252, which are told apart cell by
// cell. UTF-16 is guessed by hand because uchardet 0.0.7 recognised 0 of 24 such logs that had no byte-order mark.
std::string FindEncoding(std::string_view head) {
  for (const Signature& mark : kByteOrderMarks) {
    if (mark.Matches(head)) return std::string(mark.meaning);
  }
  std::array<size_t, 2> zeros = {};  // In UTF-16, one byte of each digit and delimiter is zero.
  for (size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == 0;
  if (zeros[1] > head.size() / 8 && zeros[0] < zeros[1] / 4) return "UTF-16LE";
  if (zeros[0] > head.size() / 8 && zeros[1] < zeros[0] / 4) return "UTF-16BE";
  return "";
}

// Whether the bytes start one of zstd's sixteen kinds of skippable frame, as the files of pzstd do.
bool IsSkippableFrame(std::string_view magic) { return magic.ends_with("\x2A\x4D\x18") && (magic[0] & 0xF0) == 0x50; }

bool IsBinary(std::string_view head) {
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; };
  return std::ranges::count_if(head, is_control) > 3 + head.size() / 16;
}

// Asks iconv for the UTF-8 of each byte from 0x80 on. A table is kept because a call of iconv for each cell is up to 5
// times slower, and stops at the five undefined bytes.
std::array<std::string, 128> Windows1252Table() {
  iconv_t converter = iconv_open("UTF-8", "WINDOWS-1252");
  if (reinterpret_cast<intptr_t>(converter) == -1) throw Unimplemented("this system's iconv lacks Windows-1252");
  std::array<std::string, 128> table;
  for (size_t i = 0; i < table.size(); ++i) {
    auto byte = static_cast<char>(0x80 + i);
    std::array<char, 4> utf8 = {};
    char* from = &byte;
    char* to = utf8.data();
    size_t unread = 1;
    size_t room = utf8.size();
    iconv(converter, &from, &unread, &to, &room);
    table[i] = unread == 0 ? std::string(utf8.data(), to) : std::string{'\xC2', byte};
  }
  iconv_close(converter);
  return table;
}

}  // namespace

std::unique_ptr<io::Input> OpenDecoded(const std::filesystem::path& path, const ReadOptions& options,
                                       std::string& format) {
  constexpr int kMaxLayers = 2;  // A web server may compress a compressed file again.
  std::unique_ptr<io::Input> input = io::OpenInput(path);
  for (int layer = 0; layer < kMaxLayers; ++layer) {
    const std::string_view magic = input->Peek(4);
    if (magic.starts_with("\x1F\x8B")) {
      input = io::FromGzip(std::move(input));
      format += ", gzip";
    } else if (magic == "\x28\xB5\x2F\xFD" || IsSkippableFrame(magic)) {
      input = io::FromZstd(std::move(input));
      format += ", zstd";
    }
  }
  const std::string_view head = input->Peek(kProbeBytes);
  if (const TypedFormat* typed = FindTypedFormat(head)) throw NeedsThePackage(input->name(), *typed);
  for (const Signature& form : kForeignForms) {
    if (form.Matches(head)) throw InvalidArgument("{} is {}", input->name(), form.meaning);
  }
  if (const std::string encoding = options.encoding.empty() ? FindEncoding(head) : options.encoding;
      !encoding.empty()) {
    input = io::FromEncoding(std::move(input), encoding);
    format += ", " + encoding;
  }
  if (options.delimiter.empty() && IsBinary(input->Peek(kProbeBytes))) {
    throw InvalidArgument("{} is not text. Give CSV or JSON, or if it is one of them, its --encoding or --delimiter",
                          input->name());
  }
  return input;
}

std::string FromWindows1252(std::string_view text) {
  static const std::array<std::string, 128> kTable = Windows1252Table();
  std::string utf8;
  for (const unsigned char byte : text) {
    if (byte < 0x80) {
      utf8 += static_cast<char>(byte);
    } else {
      utf8 += kTable[byte - 0x80];
    }
  }
  return utf8;
}

}  // namespace walnut::data
