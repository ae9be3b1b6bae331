/// All the metrics.
#pragma once

#include <faceml/metrics/classification.hpp>
