#include <faceml/core/compiled.hpp>
