#include "python/bindings/module.hpp"

#include <vector>

#include "campaign/build.hpp"
#include "python/bindings/values.hpp"
#include "sim/base/error.hpp"

namespace troupe {
namespace {

std::vector<void (*)(nb::module_&)>& binders() {
  static std::vector<void (*)(nb::module_&)> all;
  return all;
}

void set_python_error(const char* type, const Error& error) {
  PyErr_SetObject(nb::module_::import_("troupe.errors").attr(type).ptr(), to_python_text(error.what()).ptr());
}

/// What this does not catch goes on to nanobind's own translation.
void translate_error(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    set_python_error("InputError", error);
  } catch (const Error& error) {
    set_python_error("Error", error);
  }
}

void bind_all(nb::module_& module) {
  nb::register_exception_translator(translate_error);
  module.attr("version") = to_python_text(build_version());
  for (const auto bind : binders()) bind(module);
}

}  // namespace

Bindings::Bindings(void (*bind)(nb::module_&)) { binders().push_back(bind); }

}  // namespace troupe

NB_MODULE(_native, module) { troupe::bind_all(module); }
