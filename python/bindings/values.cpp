#include "python/bindings/values.hpp"

#include <fmt/core.h>

#include <cmath>

namespace troupe {
namespace {

bool is_abstract(nb::handle object, const char* type) {
  return nb::isinstance(object, nb::module_::import_("collections.abc").attr(type));
}

[[noreturn]] void refuse_object(nb::handle object, std::string_view key, std::string_view cause) {
  throw InputError(
      fmt::format("{}{} {}", key.empty() ? "" : fmt::format("'{}': ", key), nb::repr(object).c_str(), cause));
}

std::string text_of(nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (!bytes) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

Value convert(nb::handle object, std::string_view key, int depth) {
  if (depth > max_nesting) throw InputError(fmt::format("'{}' is nested too deeply", key));
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return object.is(Py_True);
  if (nb::isinstance<nb::str>(object)) return text_of(object);
  if (PyFloat_Check(object.ptr())) return PyFloat_AS_DOUBLE(object.ptr());
  if (PyLong_Check(object.ptr())) {
    int overflow = 0;
    const std::int64_t integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    if (overflow != 0) refuse_object(object, key, "does not fit in 64 bits");
    return integer;
  }
  if (nb::hasattr(object, "__fspath__")) return convert(object.attr("__fspath__")(), key, depth + 1);
  if (nb::hasattr(object, "tolist")) return convert(object.attr("tolist")(), key, depth + 1);
  if (is_abstract(object, "Mapping")) {
    Value::Table table;
    for (const nb::handle name : object) {
      if (!nb::isinstance<nb::str>(name)) refuse_object(name, key, "is not text, so it cannot be a key");
      const std::string text = text_of(name);
      table.push_back({text, convert(nb::object{object[name]}, text, depth + 1)});
    }
    return table;
  }
  if (!is_abstract(object, "Sequence") || PyObject_CheckBuffer(object.ptr()))
    refuse_object(object, key, "is not a number, text, a path, a list or a dict");
  Value::List list;
  for (const nb::handle item : object) list.push_back(convert(item, key, depth + 1));
  return list;
}

}  // namespace

Value from_python(nb::handle object) { return convert(object, {}, 0); }

nb::object to_python(const Value& value) {
  if (value.is_null()) return nb::none();
  if (value.is<bool>()) return nb::bool_(value.flag());
  if (value.is<std::int64_t>()) return nb::int_(value.integer());
  if (value.is<double>()) return nb::float_(value.is_finite_number() ? value.number() : double{NAN});
  if (value.is<std::string>()) return to_python_text(value.text());
  if (value.is<Value::List>()) {
    nb::list list;
    for (const Value& item : value.list()) list.append(to_python(item));
    return list;
  }
  nb::dict table;
  for (const Value::Entry& entry : value.table()) table[to_python_text(entry.key)] = to_python(entry.value);
  return table;
}

nb::str to_python_text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
  if (!decoded) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

}  // namespace troupe
