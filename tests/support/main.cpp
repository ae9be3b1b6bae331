#define DOCTEST_CONFIG_IMPLEMENT
#include <cstdlib>
#include <iostream>

#include <doctest/doctest.h>

#include "support/check.hpp"

namespace {

std::filesystem::path find_or_skip(const std::string& name,
                                   std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    const char* root = std::getenv(variable);
    if (root == nullptr) continue;
    auto path = std::filesystem::path(root) / name;
    if (std::filesystem::exists(path)) return path;
  }
  std::cout << "skipped: FACEML_DATA has no " << name << std::endl;
  constexpr int ctest_skip_code = 77;
  std::_Exit(ctest_skip_code);
}

}  // namespace

std::filesystem::path faceml::test::data_path(const std::string& name) {
  return find_or_skip(name, {"FACEML_DATA", "FACEML_SAMPLE_DATA"});
}

std::filesystem::path faceml::test::original_data_path(const std::string& name) {
  return find_or_skip(name, {"FACEML_DATA"});
}

int main(int argc, char** argv) { return doctest::Context(argc, argv).run(); }
