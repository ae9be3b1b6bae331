/// The one exception that faceml throws, and its cancellation subtype.
#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace faceml {

namespace detail {

/// Streams the parts into one string, the same under every locale.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

}  // namespace detail

/// Bad input. `what()` reads "function: cause, with its numbers; the mend".
class Error : public std::runtime_error {
 public:
  template <class First, class... Rest>
  Error(std::string_view function, const First& first, const Rest&... rest)
      : std::runtime_error(detail::concat(function, ": ", first, rest...)) {}
};

/// A progress callback asked for the work to stop.
class Cancelled : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// Throws `Error` unless the condition holds. The message is only built on failure.
template <class... Parts>
void require(bool condition, std::string_view function, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    throw Error(function, parts...);
  }
}

}  // namespace detail
}  // namespace faceml
