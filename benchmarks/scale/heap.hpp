/// How much memory a job takes, on Linux.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <thread>

#include <malloc.h>
#include <unistd.h>

namespace bench {

/// Resident memory without mapped files, which the system can take back.
inline double heap_megabytes() {
  double all = 0;
  double resident = 0;
  double of_files = 0;
  std::ifstream("/proc/self/statm") >> all >> resident >> of_files;
  return (resident - of_files) * double(::sysconf(_SC_PAGESIZE)) / 1e6;
}

/// The most that the heap has grown by since this was made, read every 2 ms.
class HeapWatch {
 public:
  HeapWatch() {
    ::malloc_trim(0);
    peak_ = start_ = heap_megabytes();
    reader_ = std::jthread([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
        peak_ = std::max(peak_.load(), heap_megabytes());
      }
    });
  }

  double megabytes() const { return peak_ - start_; }

 private:
  double start_ = 0;
  std::atomic<double> peak_ = 0;
  std::jthread reader_;
};

}  // namespace bench
