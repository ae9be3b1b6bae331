/// A sequence of photos that are fetched one at a time, so that they need not all be in memory.
///
/// Any vector of images or views converts to it, and `photo_files` in io/image_set.hpp makes one
/// from paths.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <faceml/image/image.hpp>

namespace faceml {

struct Photo {
  ColorView view = {};
  std::shared_ptr<const void> owner = {};  ///< Keeps the pixels alive, if no one else does.
  std::string failure = {};                ///< Why there are no pixels: "is cut off".
};

class Photos {
 public:
  /// `fetch` is called from several threads at once. `name` is for messages.
  Photos(Index count, std::function<Photo(Index)> fetch,
         std::function<std::string(Index)> name = {})
      : count_(count), fetch_(std::move(fetch)), name_(std::move(name)) {}

  /// Borrows the images.
  template <AnyImage Source>
  Photos(const std::vector<Source>& images)
      : Photos(std::ssize(images), [&images](Index i) { return Photo{images[i]}; }) {}

  /// Keeps the images.
  template <AnyImage Source>
  Photos(std::vector<Source>&& images) : count_(std::ssize(images)) {
    fetch_ = [kept = std::make_shared<const std::vector<Source>>(std::move(images))](Index i) {
      return Photo{(*kept)[i], kept};
    };
  }

  /// Borrows one image.
  template <AnyImage Source>
  Photos(const Source& image)
      : Photos(1, [view = ColorView(image)](Index) { return Photo{view}; }) {}

  Index size() const { return count_; }
  std::string name(Index i) const { return name_ ? name_(i) : detail::concat("image ", i); }

  Photo operator[](Index i) const {
    Photo photo = fetch_(i);
    if (photo.failure.empty() && photo.view.size().area() == 0) photo.failure = "has no pixels";
    return photo;
  }

 private:
  Index count_;
  std::function<Photo(Index)> fetch_;
  std::function<std::string(Index)> name_;
};

}  // namespace faceml
