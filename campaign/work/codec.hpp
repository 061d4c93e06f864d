#pragma once

// Msgpack for any struct with `fields()`, as an array in that order. Slow to compile: include in few files.

#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sim/base/time.hpp"

namespace troupe::codec {

class Writer {
 public:
  explicit Writer(std::string& bytes) : sink_{bytes} {}

  void put(bool flag) { flag ? packer_.pack_true() : packer_.pack_false(); }
  void put(Duration time) { packer_.pack_uint64(std::max<Duration::rep>(time.count(), 0)); }
  void put(const std::string& bytes) {
    packer_.pack_bin(size_of(bytes)).pack_bin_body(bytes.data(), size_of(bytes));
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    packer_.pack_array(size_of(items));
    for (const Item& item : items) put(item);
  }
  template <class Item>
  void put(const std::optional<Item>& item) {
    if (item) return put(*item);
    packer_.pack_nil();
  }
  template <class Item>
  void put(const std::shared_ptr<const Item>& item) {
    item ? put(*item) : put(Item{});
  }
  template <class... Kinds>
  void put(const std::variant<Kinds...>& choice) {
    packer_.pack_array(2).pack_uint64(choice.index());
    std::visit([this](const auto& held) { this->put(held); }, choice);
  }
  template <class Type>
  void put(const Type& value) {
    if constexpr (std::is_enum_v<Type> || std::is_unsigned_v<Type>) {
      packer_.pack_uint64(static_cast<std::uint64_t>(value));
    } else {
      std::apply(
          [this](const auto&... field) {
            packer_.pack_array(sizeof...(field));
            (this->put(field), ...);
          },
          const_cast<Type&>(value).fields());
    }
  }

 private:
  struct Sink {
    std::string& bytes;
    void write(const char* data, std::size_t size) { bytes.append(data, size); }
  };
  static std::uint32_t size_of(const auto& items) { return static_cast<std::uint32_t>(items.size()); }

  Sink sink_;
  msgpack::packer<Sink> packer_{sink_};
};

/// A stored struct that has grown says in `fields_in_format_1` how many it had. The later ones keep their
/// defaults when an older value is read.
template <class Type>
constexpr std::size_t fewest_fields(std::size_t all) {
  if constexpr (requires { Type::fields_in_format_1; }) return Type::fields_in_format_1;
  return all;
}

/// Each `get` throws msgpack::type_error unless the object has exactly the type's shape.
struct Reader {
  using Object = msgpack::object;

  static void expect(bool condition) {
    if (!condition) throw msgpack::type_error{};
  }
  static std::uint64_t number(const Object& object, std::uint64_t most) {
    expect(object.type == msgpack::type::POSITIVE_INTEGER && object.via.u64 <= most);
    return object.via.u64;
  }
  static const Object* array(const Object& object, std::size_t size) {
    expect(object.type == msgpack::type::ARRAY && object.via.array.size == size);
    return object.via.array.ptr;
  }

  static void get(const Object& object, bool& flag) {
    expect(object.type == msgpack::type::BOOLEAN);
    flag = object.via.boolean;
  }
  static void get(const Object& object, Duration& time) {
    time = Duration{number(object, std::uint64_t{1} << 55)};  // Over 1,000 years, and safe to add up.
  }
  static void get(const Object& object, std::string& bytes) {
    expect(object.type == msgpack::type::BIN);
    bytes.assign(object.via.bin.ptr, object.via.bin.size);
  }
  template <class Item>
  static void get(const Object& object, std::vector<Item>& items) {
    expect(object.type == msgpack::type::ARRAY);
    items.reserve(std::min<std::size_t>(object.via.array.size, 1 << 16));  // The items are not checked yet.
    for (std::size_t i = 0; i < object.via.array.size; ++i)
      get(object.via.array.ptr[i], items.emplace_back());
  }
  template <class Item>
  static void get(const Object& object, std::optional<Item>& item) {
    if (object.type != msgpack::type::NIL) get(object, item.emplace(Item{}));
  }
  template <class Item>
  static void get(const Object& object, std::shared_ptr<const Item>& item) {
    auto made = std::make_shared<Item>();
    get(object, *made);
    item = std::move(made);
  }
  template <class... Kinds>
  static void get(const Object& object, std::variant<Kinds...>& choice) {
    const Object* pair = array(object, 2);
    const std::uint64_t chosen = number(pair[0], sizeof...(Kinds) - 1);
    std::uint64_t index = 0;
    ((index++ == chosen ? get(pair[1], choice.template emplace<Kinds>()) : void()), ...);
  }
  template <class Type>
  static void get(const Object& object, Type& value) {
    if constexpr (std::is_enum_v<Type>) {
      value = static_cast<Type>(number(object, std::numeric_limits<std::underlying_type_t<Type>>::max()));
    } else if constexpr (std::is_unsigned_v<Type>) {
      value = static_cast<Type>(number(object, std::numeric_limits<Type>::max()));
    } else {
      std::apply(
          [&](auto&... field) {
            expect(object.type == msgpack::type::ARRAY);
            const std::size_t size = object.via.array.size;
            expect(size >= fewest_fields<Type>(sizeof...(field)) && size <= sizeof...(field));
            [[maybe_unused]] std::size_t next = 0;
            ((next < size ? get(object.via.array.ptr[next++], field) : void()), ...);
          },
          value.fields());
    }
  }
};

template <class Type>
std::string encode(const Type& value) {
  std::string bytes;
  Writer{bytes}.put(value);
  return bytes;
}

/// Empty unless `bytes` is exactly one value of this type.
template <class Type>
std::optional<Type> decode(std::string_view bytes) {
  constexpr std::size_t max_items = std::size_t{1} << 21;
  constexpr std::size_t max_depth = 10;
  const msgpack::unpack_limit limit{std::min(bytes.size(), max_items), 0, 0, bytes.size(), 0, max_depth};
  const auto refer_to_input = [](msgpack::type::object_type, std::size_t, void*) { return true; };
  try {
    std::size_t used = 0;
    const auto handle = msgpack::unpack(bytes.data(), bytes.size(), used, refer_to_input, nullptr, limit);
    if (used != bytes.size()) return std::nullopt;
    Type value{};
    Reader::get(handle.get(), value);
    return value;
  } catch (const msgpack::unpack_error&) {
    return std::nullopt;
  } catch (const msgpack::type_error&) {
    return std::nullopt;
  }
}

}  // namespace troupe::codec
